from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from teams.routines.models import RUN_STATUSES, Routine, Run
from teams.usage.serializers import UsageSerializer


@extend_schema_field({"type": "array", "items": {"type": "object", "additionalProperties": {}}})
class StoredCriteriaField(serializers.JSONField):
    pass


class RoutineBudgetSerializer(serializers.Serializer):
    tokens = serializers.IntegerField(allow_null=True)
    cost_usd = serializers.DecimalField(12, 4, allow_null=True)


class RoutineSerializer(serializers.ModelSerializer[Routine]):
    criteria = StoredCriteriaField()
    budget = RoutineBudgetSerializer()
    paused = serializers.BooleanField(source="is_paused")

    class Meta:
        model = Routine
        fields = [
            *("id", "name", "team", "owner", "request", "criteria", "mode", "budget"),
            *("cron", "time_zone", "next_run_at", "paused", "pause_reason", "created_at"),
        ]


class RoutineWithTimesSerializer(RoutineSerializer):
    schedule = serializers.CharField(help_text="In plain words.")
    next_times = serializers.ListField(child=serializers.DateTimeField(), help_text="The next three.")

    class Meta:
        model = Routine
        fields = [*RoutineSerializer.Meta.fields, "schedule", "next_times"]


class RoutineRunSerializer(serializers.ModelSerializer[Run]):
    status = serializers.ChoiceField(RUN_STATUSES)
    reason = serializers.CharField(source="explanation")
    topic = serializers.UUIDField(source="goal.topic_id", allow_null=True)
    usage = UsageSerializer(source="goal.usage", allow_null=True)

    class Meta:
        model = Run
        fields = ["id", "routine", "goal", "topic", "scheduled_for", "status", "reason", "usage", "created_at"]
