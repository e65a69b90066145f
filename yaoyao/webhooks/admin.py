from django.contrib import admin

from yaoyao.web.admin import BY_WORKSPACE, ReadOnlyAdmin, RemovableAdmin
from yaoyao.webhooks.actions import remove_webhook
from yaoyao.webhooks.models import Delivery, Webhook


@admin.register(Webhook)
class WebhookAdmin(RemovableAdmin):
    remove = staticmethod(remove_webhook)
    list_display = ["host", "workspace", "events", "is_active", "created_at"]
    fields = ["host", "workspace", "events", "is_active", "created_at"]
    list_filter = ["is_active", BY_WORKSPACE]
    search_fields = ["host", "workspace__name"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "webhook", "type", "status", "attempts", "last_error"]
    fields = ["created_at", "webhook", "type", "status", "attempts", "last_error"]
    list_filter = ["status"]
    search_fields = ["webhook__host", "type"]
