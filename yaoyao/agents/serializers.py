from rest_framework import serializers

from yaoyao.agents.models import Agent, Profile


class ProfileSerializer(serializers.ModelSerializer[Profile]):
    """What anyone who may use a profile can know of it."""

    class Meta:
        model = Profile
        fields = ["id", "name", "kind", "provider", "model"]


class ProfileSettingsSerializer(ProfileSerializer):
    """What admins see. The key is never shown again."""

    class Meta:
        model = Profile
        fields = [
            *ProfileSerializer.Meta.fields,
            "base_url",
            "has_api_key",
            "calls_tools",
            "max_running_turns",
            "first_token_seconds",
            "chunk_seconds",
            "turn_seconds",
            "takes_images",
            "input_price",
            "output_price",
            "tools",
            "search",
            "search_url",
            "has_search_key",
            "private_hosts",
            "sandbox_environment",
            "for_everyone",
            "workspaces",
        ]


class AgentSerializer(serializers.ModelSerializer[Agent]):
    class Meta:
        model = Agent
        fields = ["id", "name", "instructions", "profile", "can_manage_team", "archived", "created_by", "created_at"]
