from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from runtimes.manager.board import Board
from runtimes.manager.models import Archive, Callback, Deployment, Run
from runtimes.protocol import pairing
from teams.goals.models import Goal
from teams.reviews.serializers import FindingSerializer
from teams.turns.serializers import ApprovalSerializer
from teams.usage.serializers import UsageSerializer
from yaoyao.core.db import represent

RENAMED = {Goal.Status.CANCELLING.value: "stopping", Goal.Status.CANCELLED.value: "stopped"}
STATUSES = [RENAMED.get(status, status) for status in Goal.Status.values]


def _shown(name: str, fields: str) -> Any:
    @extend_schema_field({"type": "array", "items": {"type": "object"}, "description": fields})
    class Part(serializers.ReadOnlyField):
        def get_attribute(self, deployment: Deployment) -> Any:
            return deployment.stored_board.get(name, [])

    return Part()


class DeploymentEventSerializer(serializers.ModelSerializer[Deployment]):
    """What is the deployment's own. Its status, usage and approvals have the events of a goal."""

    deployment_id = serializers.UUIDField(source="id")
    goal_id = serializers.UUIDField()
    mode = serializers.CharField(source="runtime_kind")
    phase = serializers.CharField(source="stored_board.phase", default=Board().phase)
    phases = serializers.ListField(source="stored_board.phases", child=serializers.CharField(), default=list)
    trouble = serializers.CharField(source="stored_board.trouble", default="", help_text="Why calls are being retried.")
    agents = _shown("agents", "name, role, state, task")
    tasks = _shown("tasks", "id, title, state, agent, depends_on, retries, reason, heartbeat_at")
    handoffs = _shown("handoffs", "task, from_task, from_agent, to_agent, reason, is_completed")
    timeline = _shown("timeline", "at, type, text")

    class Meta:
        model = Deployment
        fields = [
            *("deployment_id", "goal_id", "mode", "sub_mode", "task_id", "conversation_id", "created_at"),
            *("phase", "phases", "trouble", "agents", "tasks", "handoffs", "timeline"),
        ]


class DeploymentUsageSerializer(UsageSerializer):
    model_tokens = serializers.IntegerField(source="total_tokens")
    model_cost_usd = serializers.FloatField(source="cost_usd", allow_null=True)


class RequestSerializer(ApprovalSerializer):
    approval_id = serializers.UUIDField(source="id")

    class Meta(ApprovalSerializer.Meta):
        fields = ["approval_id", *ApprovalSerializer.Meta.fields]


class DeploymentSerializer(DeploymentEventSerializer):
    topic_id = serializers.UUIDField(source="goal.topic_id")
    objective = serializers.CharField(source="goal.request")
    status = serializers.SerializerMethodField()
    reason = serializers.CharField(source="goal.reason")
    reason_code = serializers.CharField(source="goal.reason_code")
    result = serializers.CharField(source="goal.result")
    generation = serializers.IntegerField(source="goal.generation")
    criteria = FindingSerializer(source="goal.findings", many=True)
    usage = DeploymentUsageSerializer(source="goal.usage")
    approvals = serializers.SerializerMethodField()

    class Meta(DeploymentEventSerializer.Meta):
        fields = [
            *DeploymentEventSerializer.Meta.fields,
            *("topic_id", "objective", "status", "reason", "reason_code", "result", "generation"),
            *("criteria", "usage", "approvals"),
        ]

    @extend_schema_field(serializers.ChoiceField(STATUSES))
    def get_status(self, deployment: Deployment) -> str:
        return RENAMED.get(deployment.goal.status, deployment.goal.status)

    @extend_schema_field(RequestSerializer(many=True))
    def get_approvals(self, deployment: Deployment) -> list[dict[str, Any]]:
        relays = (relay for run in deployment.runs.all() for relay in run.relays.all())
        return [represent(RequestSerializer, relay.approval) for relay in relays]


class ArchiveMetadataSerializer(serializers.Serializer):
    agent_role = serializers.CharField(source="file.author_name")
    content_hash = serializers.SerializerMethodField()

    def get_content_hash(self, archive: Any) -> str:
        return f"sha256:{archive.file.sha256}"


class StaffArchiveMetadataSerializer(ArchiveMetadataSerializer):
    runtime_deployment_id = serializers.CharField(source="run.runtime_deployment_id")
    download_path = serializers.CharField(source="announcement.metadata.download_path")


def _announced(name: str) -> serializers.CharField:
    return serializers.CharField(source=f"announcement.{name}", default="")


class ArchiveSerializer(serializers.ModelSerializer[Archive]):
    artifact_id = serializers.CharField(source="public_id")
    file_id = serializers.UUIDField(help_text="The same file under /api/v1/artifacts.")
    artifact_type = _announced("artifact_type")
    title = _announced("title")
    summary = _announced("summary")
    mime_type = _announced("mime_type")
    stage = _announced("stage")
    checkpoint = _announced("checkpoint")
    size_bytes = serializers.IntegerField(source="file.size_bytes")
    summary_only = serializers.BooleanField(source="file.is_summary")
    metadata = ArchiveMetadataSerializer(source="*")

    class Meta:
        model = Archive
        fields = [
            *("artifact_id", "file_id", "artifact_type", "title", "path", "summary", "mime_type", "size_bytes"),
            *("stage", "checkpoint", "summary_only", "metadata", "created_at"),
        ]


class StaffArchiveSerializer(ArchiveSerializer):
    uri = _announced("uri")
    metadata = StaffArchiveMetadataSerializer(source="*")

    class Meta(ArchiveSerializer.Meta):
        fields = [*ArchiveSerializer.Meta.fields, "uri"]


class RunSerializer(serializers.ModelSerializer[Run]):
    class Meta:
        model = Run
        fields = ["generation", "runtime_deployment_id", "runtime_status", "applied", "failures", "plan"]


class DiagnosticsSerializer(serializers.ModelSerializer[Deployment]):
    deployment_id = serializers.UUIDField(source="id")
    runtime_kind = serializers.CharField()
    runtime_url = serializers.SerializerMethodField()
    status = serializers.ChoiceField(Goal.Status.choices, source="goal.status")
    reason = serializers.CharField(source="goal.reason")
    runs = RunSerializer(many=True)

    class Meta:
        model = Deployment
        fields = ["deployment_id", "runtime_kind", "runtime_url", "task_id", "status", "reason", "runs"]

    def get_runtime_url(self, deployment: Deployment) -> str:
        return pairing.in_use(deployment.runtime_kind).create_url


class CallbackSerializer(serializers.ModelSerializer[Callback]):
    class Meta:
        model = Callback
        fields = ["runtime_deployment_id", "sequence", "body", "received_at"]
