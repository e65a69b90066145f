from rest_framework import serializers

from artifacts.skills.models import Skill


class SkillSerializer(serializers.ModelSerializer[Skill]):
    files = serializers.ListField(child=serializers.CharField(), source="paths", help_text="Those besides SKILL.md.")
    is_built_in = serializers.BooleanField()

    class Meta:
        model = Skill
        fields = ["id", "name", "description", "files", "is_built_in", "author_name", "created_at"]


class SkillTextSerializer(SkillSerializer):
    class Meta:
        model = Skill
        fields = [*SkillSerializer.Meta.fields, "text"]
