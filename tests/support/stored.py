"""What the server in this process has stored."""

from django.apps import apps
from django.conf import settings


def blobs():
    return {path.name for path in settings.MEDIA_ROOT.glob("??/*")}


def tables_holding(text):
    return {model._meta.label for model in apps.get_models() if text in str(list(model._base_manager.values_list()))}
