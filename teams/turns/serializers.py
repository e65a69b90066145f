from rest_framework import serializers

from teams.models import Approval, Turn
from teams.usage.serializers import UsageSerializer


class TurnSerializer(serializers.ModelSerializer[Turn]):
    usage = UsageSerializer()

    class Meta:
        model = Turn
        fields = [
            "id",
            "topic",
            "agent",
            "kind",
            "state",
            "error",
            "goal",
            "assignment",
            "lost_leases",
            "usage",
            "created_at",
        ]


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    topic = serializers.UUIDField(source="message.topic_id")
    asked_by = serializers.CharField(source="message.author_name")
    question = serializers.CharField(source="message.text")
    options = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Approval
        fields = [
            "id",
            "kind",
            "status",
            "topic",
            "message",
            "asked_by",
            "question",
            "options",
            "tool",
            "arguments",
            "decision",
            "answer",
            "answered_by",
            "created_at",
        ]
