from rest_framework import serializers

from artifacts.serializers import ArtifactSerializer
from teams.goals.models import Assignment, Goal, Verdict
from teams.reviews.serializers import FindingSerializer
from teams.usage.serializers import BudgetSerializer, UsageSerializer


class HistorySerializer(serializers.Serializer):
    status = serializers.ChoiceField(Assignment.Status.choices)
    reason = serializers.CharField()
    by = serializers.CharField()
    at = serializers.DateTimeField()


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    criteria = FindingSerializer(many=True, source="findings")
    history = HistorySerializer(many=True)
    depends_on = serializers.ListField(child=serializers.UUIDField(), source="dependency_ids")

    class Meta:
        model = Assignment
        fields = [
            "id",
            "goal",
            "agent",
            "title",
            "brief",
            "depends_on",
            "status",
            "reason",
            "attempts",
            "summary",
            "accepted_by",
            "criteria",
            "history",
        ]


class VerdictSerializer(serializers.ModelSerializer[Verdict]):
    artifacts = ArtifactSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Verdict
        fields = [
            "id",
            "goal",
            "generation",
            "revision",
            "status",
            "reason",
            "result",
            "notes",
            "criteria",
            "artifacts",
            "created_at",
        ]


class WaiverSerializer(serializers.Serializer):
    standard = serializers.UUIDField()
    text = serializers.CharField()
    by = serializers.CharField()


class GoalEventSerializer(serializers.ModelSerializer[Goal]):
    """A goal without its assignments, which have events of their own."""

    criteria = FindingSerializer(many=True, source="findings")
    artifacts = ArtifactSerializer(many=True, source="deliverables")
    waivers = WaiverSerializer(many=True)
    usage = UsageSerializer()
    budget = BudgetSerializer(help_text="For each generation.")
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Goal
        fields = [
            "id",
            "topic",
            "request",
            "mode",
            "expects",
            "review",
            "status",
            "reason",
            "reason_code",
            "revision",
            "generation",
            "result",
            "notes",
            "usage",
            "budget",
            "criteria",
            "waivers",
            "artifacts",
            "execution_ended_at",
            "created_at",
        ]


class GoalSerializer(GoalEventSerializer):
    assignments = AssignmentSerializer(many=True)

    class Meta:
        model = Goal
        fields = [*GoalEventSerializer.Meta.fields, "assignments"]
