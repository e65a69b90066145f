from rest_framework import serializers

from teams.composition.classifier import TEAM_SIZES
from teams.composition.roles import ROLES
from teams.composition.suggestion import KINDS
from teams.staffing.models import Classification, Group, Keyword, Pattern


class PatternSerializer(serializers.ModelSerializer[Pattern]):
    class Meta:
        model = Pattern
        fields = ["id", *Pattern.FIELDS, "created_at"]


class KeywordSerializer(serializers.ModelSerializer[Keyword]):
    class Meta:
        model = Keyword
        fields = ["id", "group", "name", "spellings"]


class HitSerializer(serializers.Serializer):
    dimension = serializers.ChoiceField(Group.choices)
    keyword = serializers.CharField()
    start = serializers.IntegerField(help_text="In code points from the start of the text.")
    end = serializers.IntegerField()
    text = serializers.CharField()
    why = serializers.CharField(required=False, help_text="On a skipped hit: negated or out_of_scope.")


class ScoreSerializer(serializers.Serializer):
    tier = serializers.ChoiceField(list(TEAM_SIZES))
    confidence = serializers.FloatField()
    features = serializers.DictField(child=serializers.IntegerField())
    agent_count = serializers.IntegerField()
    override = serializers.BooleanField()
    scored_tier = serializers.CharField(help_text="The tier before any override.")
    hits = HitSerializer(many=True)
    skipped = HitSerializer(many=True)


class NeedSerializer(serializers.Serializer):
    type = serializers.ChoiceField(list(ROLES))
    role = serializers.CharField(help_text="The type's category.")
    priority = serializers.IntegerField()
    source = serializers.CharField()  # type: ignore[assignment]
    evidence = serializers.ListField(child=serializers.CharField())


class CompositionSerializer(serializers.Serializer):
    agents = NeedSerializer(many=True)
    uncovered = NeedSerializer(many=True)
    rationale = serializers.CharField()
    composition_source = serializers.CharField()


class SeatSerializer(serializers.Serializer):
    type = serializers.ChoiceField(list(ROLES), source="role.type")
    name = serializers.CharField()
    agent = serializers.UUIDField(source="agent.id", allow_null=True, help_text="The existing agent that fits.")
    evidence = serializers.ListField(child=serializers.CharField())


class ProposalSerializer(serializers.Serializer):
    classification = ScoreSerializer(source="suggestion.classification")
    composition = CompositionSerializer(source="suggestion.composition")
    kind = serializers.ChoiceField(KINDS, source="suggestion.kind")
    members = SeatSerializer(many=True, help_text="The proposed chat team. The first leads.")
    left_out = SeatSerializer(many=True)


class ClassificationSerializer(serializers.ModelSerializer[Classification]):
    classification = ScoreSerializer()
    composition = CompositionSerializer()

    class Meta:
        model = Classification
        fields = ["id", "team", "kind", "text_sha256", "classification", "composition", "created_at"]
