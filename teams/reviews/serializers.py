from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from artifacts.checks import Check
from artifacts.serializers import ArtifactSerializer
from artifacts.tracing.serializers import ClaimSerializer
from teams.reviews.findings import Finding
from teams.reviews.models import Criterion, Evidence, Review


class EvidenceSerializer(serializers.ModelSerializer[Evidence]):
    criterion = serializers.UUIDField(source="criterion_id")
    model = serializers.CharField(source="name")

    class Meta:
        model = Evidence
        fields = ["id", "criterion", "model", "verdict", "reason", "path", "quote"]


class FindingSerializer(serializers.Serializer[Finding]):
    id = serializers.UUIDField(source="criterion.id")
    text = serializers.CharField(source="criterion.text")
    check = serializers.SerializerMethodField()
    author = serializers.ChoiceField(Criterion.Author.values, source="criterion.author")
    source = serializers.CharField(source="criterion.source", help_text="The words of the request that it came from.")  # type: ignore[assignment]
    standard = serializers.UUIDField(
        source="criterion.standard_id", allow_null=True, help_text="The standard that it is a copy of."
    )
    applies = serializers.BooleanField(help_text="False for a standard whose check matches no delivered file.")
    sign_off = serializers.BooleanField(source="criterion.is_sign_off")
    passed = serializers.BooleanField(allow_null=True)
    verified_by = serializers.ChoiceField(["check", "lead", "runtime", "person", "reviewer"], allow_null=True)
    detail = serializers.CharField()
    review = EvidenceSerializer(allow_null=True, help_text="The reviewer's finding on the present files.")

    @extend_schema_field({"type": "object", "nullable": True, "description": ", ".join(Check.model_fields)})
    def get_check(self, finding: Finding) -> dict[str, Any] | None:
        return finding.criterion.rule.as_json() if finding.criterion.rule else None


class ReviewSerializer(serializers.ModelSerializer[Review]):
    artifacts = ArtifactSerializer(many=True, source="files")
    findings = EvidenceSerializer(many=True, source="evidence")
    error = serializers.CharField(source="turn.error")

    class Meta:
        model = Review
        fields = ["id", "goal", "turn", "model", "artifacts", "findings", "error", "created_at"]


class ReviewerSerializer(serializers.Serializer):
    profile = serializers.UUIDField(allow_null=True, help_text="With null, each goal is reviewed on its lead's model.")
    suggested = serializers.UUIDField(allow_null=True, help_text="A model that no lead here runs on.")


class FileClaimSerializer(ClaimSerializer):
    path = serializers.CharField(help_text="The delivered file. Offsets are into its text.")

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return {**ClaimSerializer(instance.claim).data, "path": instance.path}
