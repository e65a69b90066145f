from rest_framework import serializers

from yaoyao.notifications.models import Channel, Notification


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    subscribed = serializers.ListField(child=serializers.ChoiceField(Notification.Kind.choices))

    class Meta:
        model = Channel
        fields = ["id", "kind", "name", "subscribed", "created_at"]


class ChannelStateSerializer(ChannelSerializer):
    class Meta:
        model = Channel
        fields = [*ChannelSerializer.Meta.fields, "last_sent_at", "last_error"]
