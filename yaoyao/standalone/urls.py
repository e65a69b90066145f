from django.conf import settings

from runtimes.bundled.models import pairing_of
from runtimes.bundled.urls import routes
from yaoyao import urls

_KIND = settings.SERVED_RUNTIME

urlpatterns = routes(_KIND, pairing_of(_KIND).create_path)
handler400, handler404, handler500 = urls.handler400, urls.handler404, urls.handler500
