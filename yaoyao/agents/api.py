from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from runtimes.backends.probe import connect_tool_server, retest
from yaoyao.accounts.models import Workspace
from yaoyao.agents import providers
from yaoyao.agents.actions import profiles, tool_servers
from yaoyao.agents.actions.agents import create_agent, update_agent
from yaoyao.agents.actions.profiles import delete_profile, save_profile
from yaoyao.agents.models import Agent, Profile, ToolServer
from yaoyao.agents.serializers import (
    AgentSerializer,
    ProfileSerializer,
    ProfileSettingsSerializer,
    ToolServerSerializer,
)
from yaoyao.agents.tools import Permission, Search
from yaoyao.core.db import find
from yaoyao.web.rest import Body, Endpoint


def _secrets(help_text: str) -> serializers.DictField:
    value = serializers.CharField(allow_null=True, allow_blank=True)
    return serializers.DictField(child=value, required=False, help_text=f"{help_text} Null keeps a saved value.")


class ProfileBody(Body):
    name = serializers.CharField()
    kind = serializers.ChoiceField(Profile.Kind.choices, required=False)
    provider = serializers.ChoiceField(providers.choices(), required=False)
    model = serializers.CharField(required=False, help_text="Required for the kind model.")
    base_url = serializers.CharField(required=False, allow_blank=True)
    api_key = serializers.CharField(required=False, allow_blank=True)
    preset = serializers.ChoiceField(Profile.Preset.choices, required=False, allow_blank=True)
    command = serializers.CharField(required=False, allow_blank=True)
    environment = _secrets("The program's environment variables.")
    model_profile = serializers.PrimaryKeyRelatedField(
        required=False, allow_null=True, queryset=Profile.objects.all(), pk_field=serializers.UUIDField()
    )
    is_trusted = serializers.BooleanField(required=False)
    reaches_network = serializers.BooleanField(required=False)
    max_running_turns = serializers.IntegerField(required=False, allow_null=True)
    first_token_seconds = serializers.IntegerField(required=False, allow_null=True)
    chunk_seconds = serializers.IntegerField(required=False, allow_null=True)
    turn_seconds = serializers.IntegerField(required=False, allow_null=True)
    context_window = serializers.IntegerField(required=False, allow_null=True, help_text="In tokens.")
    max_output_tokens = serializers.IntegerField(required=False, allow_null=True)
    reasoning_effort = serializers.ChoiceField(Profile.Effort.choices, required=False, allow_blank=True)
    takes_images = serializers.BooleanField(required=False, help_text="Default: whether the model is known to.")
    input_price = serializers.DecimalField(10, 4, required=False, allow_null=True, help_text="USD per million tokens.")
    output_price = serializers.DecimalField(10, 4, required=False, allow_null=True)
    cached_input_price = serializers.DecimalField(
        10, 4, required=False, allow_null=True, help_text="Default: a tenth of the input price."
    )
    tools = serializers.DictField(child=serializers.CharField(), required=False, help_text="allow, ask or deny.")
    search = serializers.ChoiceField(Search.choices, required=False, allow_blank=True)
    search_url = serializers.CharField(required=False, allow_blank=True)
    search_key = serializers.CharField(required=False, allow_blank=True)
    private_hosts = serializers.ListField(child=serializers.CharField(), required=False, help_text="host or host:port.")
    sandbox_environment = serializers.ListField(child=serializers.CharField(), required=False, help_text="Folders.")
    for_everyone = serializers.BooleanField(required=False)
    workspaces = serializers.PrimaryKeyRelatedField(many=True, required=False, queryset=Workspace.objects.of_people())


class ToolServerBody(Body):
    name = serializers.CharField()
    command = serializers.CharField(required=False, allow_blank=True)
    url = serializers.CharField(required=False, allow_blank=True)
    secrets = _secrets("Environment variables for a command, or headers for a URL.")
    permissions = serializers.DictField(
        child=serializers.ChoiceField(Permission.choices), required=False, help_text="By tool. The default is ask."
    )
    is_trusted = serializers.BooleanField(required=False, help_text="The command runs unconfined.")
    reaches_network = serializers.BooleanField(required=False, help_text="The confined command has the network.")
    for_everyone = serializers.BooleanField(required=False, help_text="Every workspace that has the profile gets it.")
    workspaces = serializers.PrimaryKeyRelatedField(
        many=True, required=False, queryset=Workspace.objects.of_people(), help_text="Default: your own."
    )


class AgentBody(Body):
    name = serializers.CharField()
    instructions = serializers.CharField(required=False, allow_blank=True)
    profile = serializers.UUIDField(required=False, help_text="Default: the workspace's default profile.")
    can_manage_team = serializers.BooleanField(required=False)
    parallel_topics = serializers.IntegerField(
        required=False, help_text="How many topics it may work in at once: 1 to 64."
    )
    skills = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=500, help_text="Their names, or their ids."
    )


class AgentChanges(AgentBody):
    archived = serializers.BooleanField(required=False)


class Profiles(ListModelMixin, RetrieveModelMixin, Endpoint):
    """The profiles granted to the workspace. Admins see and change them all, with their settings."""

    queryset = Profile.objects.all()
    filterset_fields = ["name", "kind", "provider"]

    def restrict(self, everything: Any) -> Any:
        if self.actor.is_staff:
            return everything.prefetch_related("workspaces")
        return everything.granted_to(self.actor.workspace_id)

    def get_serializer_class(self) -> type[serializers.BaseSerializer]:
        return ProfileSettingsSerializer if self.request and self.request.user.is_staff else ProfileSerializer

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if request.method in {"POST", "PATCH", "DELETE"}:
            profiles.expect_admin(self.actor)

    @extend_schema(request=ProfileBody, responses={201: ProfileSettingsSerializer})
    def create(self, request: Request) -> Response:
        body = self.body(ProfileBody)
        return self.respond(lambda: save_profile(self.actor, None, **body), status=201)

    @extend_schema(request=ProfileBody, responses=ProfileSettingsSerializer)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(ProfileBody, partial=True)
        return self.respond(lambda: save_profile(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        """With its keys and its tool servers. Its agents stop, and need another profile."""
        delete_profile(self.actor, id)
        return Response(status=204)

    @extend_schema(request=None, responses=ProfileSettingsSerializer)
    @action(["POST"], detail=True)
    def test(self, request: Request, id: UUID) -> Response:
        """Try a model or a program with a real exchange (see `last_test`), or a remote agent's card and key."""
        return self.respond(retest(self.actor, self.get_object()))


class ToolServers(ListModelMixin, RetrieveModelMixin, Endpoint):
    """A profile's MCP servers, for admins. A new connection is tried before it is saved."""

    queryset = ToolServer.objects.prefetch_related("workspaces")
    serializer_class = ToolServerSerializer
    filterset_fields = ["name"]

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        tool_servers.expect_admin(self.actor)

    def restrict(self, everything: Any) -> Any:
        return everything.filter(profile=find(Profile.objects.all(), self.kwargs["profile_id"]))

    @extend_schema(request=ToolServerBody)
    def create(self, request: Request, profile_id: UUID) -> Response:
        body = self.body(ToolServerBody)
        return self.replayed(201) or self.respond(connect_tool_server(self.actor, profile_id, None, **body), status=201)

    @extend_schema(request=ToolServerBody)
    def partial_update(self, request: Request, profile_id: UUID, id: UUID) -> Response:
        body = self.body(ToolServerBody, partial=True)
        if body.keys() <= {"name", "permissions", "for_everyone", "workspaces", "is_trusted", "reaches_network"}:
            return self.respond(lambda: tool_servers.save_tool_server(self.actor, profile_id, id, **body))
        return self.respond(connect_tool_server(self.actor, profile_id, id, **body))

    def destroy(self, request: Request, profile_id: UUID, id: UUID) -> Response:
        tool_servers.remove_tool_server(self.actor, profile_id, id)
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def test(self, request: Request, profile_id: UUID, id: UUID) -> Response:
        """Connect, and take over the tools that it has now."""
        return self.respond(connect_tool_server(self.actor, profile_id, id))


class Agents(ListModelMixin, RetrieveModelMixin, Endpoint):
    queryset = Agent.objects.all()
    serializer_class = AgentSerializer
    filterset_fields = ["name", "can_manage_team", "archived"]

    @extend_schema(request=AgentBody)
    def create(self, request: Request) -> Response:
        body = self.body(AgentBody)
        return self.respond(lambda: create_agent(self.actor, **body), status=201)

    @extend_schema(request=AgentChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(AgentChanges, partial=True)
        return self.respond(lambda: update_agent(self.actor, id, **body))
