from rest_framework import serializers

from yaoyao.agents.models import Agent, Profile, ToolServer
from yaoyao.agents.tools import Permission


class ProfileSerializer(serializers.ModelSerializer[Profile]):
    """What anyone who may use a profile can know of it."""

    confinement = serializers.ChoiceField(Profile.Confinement.choices, allow_null=True, read_only=True)

    class Meta:
        model = Profile
        fields = ["id", "name", "kind", "provider", "model", "confinement"]


class TestFindingSerializer(serializers.Serializer):
    name = serializers.CharField()
    works = serializers.BooleanField(allow_null=True, help_text="Null if it was not tried.")
    text = serializers.CharField()


class ProfileSettingsSerializer(ProfileSerializer):
    """What admins see. The key is never shown again."""

    last_test = TestFindingSerializer(many=True, read_only=True)

    class Meta:
        model = Profile
        fields = [
            *ProfileSerializer.Meta.fields,
            "base_url",
            "has_api_key",
            "calls_tools",
            "last_test",
            "preset",
            "command",
            "environment_names",
            "model_profile",
            "is_trusted",
            "reaches_network",
            "max_running_turns",
            "first_token_seconds",
            "chunk_seconds",
            "turn_seconds",
            "context_window",
            "max_output_tokens",
            "reasoning_effort",
            "takes_images",
            "input_price",
            "output_price",
            "cached_input_price",
            "tools",
            "search",
            "search_url",
            "has_search_key",
            "private_hosts",
            "sandbox_environment",
            "for_everyone",
            "workspaces",
        ]


class ServerToolSerializer(serializers.Serializer):
    name = serializers.CharField()
    called_as = serializers.CharField()
    description = serializers.CharField()
    permission = serializers.ChoiceField(Permission.choices)


class ToolServerSerializer(serializers.ModelSerializer[ToolServer]):
    """For admins. The secrets are never shown again."""

    tools = ServerToolSerializer(source="listing", many=True)
    confinement = serializers.ChoiceField(Profile.Confinement.choices, allow_null=True, read_only=True)

    class Meta:
        model = ToolServer
        fields = [
            "id",
            "profile",
            "name",
            "command",
            "url",
            "secret_names",
            "tools",
            "is_trusted",
            "reaches_network",
            "confinement",
            "for_everyone",
            "workspaces",
        ]


class AgentSerializer(serializers.ModelSerializer[Agent]):
    skills = serializers.ListField(child=serializers.CharField(), help_text="Their names.")

    class Meta:
        model = Agent
        fields = [
            "id",
            "name",
            "instructions",
            "profile",
            "can_manage_team",
            "parallel_topics",
            "skills",
            "archived",
            "created_by",
            "created_at",
        ]
