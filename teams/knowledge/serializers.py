from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from artifacts.checks import Check
from teams.knowledge.models import Memory, Standard


class InstructionsSerializer(serializers.Serializer):
    text = serializers.CharField(source="instructions")


class StandardSerializer(serializers.ModelSerializer[Standard]):
    check = serializers.SerializerMethodField()

    class Meta:
        model = Standard
        fields = ["id", "text", "check", "team", "author_name", "created_at"]

    @extend_schema_field({"type": "object", "nullable": True, "description": ", ".join(Check.model_fields)})
    def get_check(self, standard: Standard) -> dict[str, Any] | None:
        return standard.rule.as_json() if standard.rule else None


class MemorySerializer(serializers.ModelSerializer[Memory]):
    message = serializers.UUIDField(source="card_id", allow_null=True, help_text="The notice that shows it in a chat.")
    origin = serializers.UUIDField(source="origin_id", allow_null=True, help_text="The message that it came from.")

    class Meta:
        model = Memory
        fields = [
            "id",
            "text",
            "team",
            "status",
            "author_name",
            "confirmed_by",
            "origin",
            "message",
            "replaces",
            "created_at",
        ]
