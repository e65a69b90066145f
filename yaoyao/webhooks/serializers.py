from rest_framework import serializers

from yaoyao.webhooks.models import Delivery, Webhook


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    events = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Webhook
        fields = ["id", "host", "events", "is_active", "created_at"]


class WebhookDeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = ["id", "seq", "type", "status", "attempts", "last_error", "created_at"]
