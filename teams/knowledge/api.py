from typing import Any
from uuid import UUID

import django_filters as filters
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import ValidationError
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.checks import Check
from runtimes.tools.schema import compact_schema
from teams.knowledge.actions import memories, standards
from teams.knowledge.actions.instructions import save_instructions
from teams.knowledge.models import Memory, Standard
from teams.knowledge.serializers import InstructionsSerializer, MemorySerializer, StandardSerializer
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import reread
from yaoyao.core.errors import Invalid, describe
from yaoyao.core.strict_models import without_nuls
from yaoyao.web.rest import Body, Endpoint

TEAM_HELP = "Null for the whole workspace. What is for a direct chat stays private."


@extend_schema_field(compact_schema(Check))
class CheckField(serializers.Field):
    def to_internal_value(self, data: Any) -> Check:
        try:
            return Check.model_validate(without_nuls(data))
        except ValidationError as error:
            raise Invalid(_("The check is not valid: {why}.").format(why=describe(error)), field="check") from None


class InstructionsBody(Body):
    text = serializers.CharField(allow_blank=True)


class StandardBody(Body):
    text = serializers.CharField(required=False, allow_blank=True)
    check = CheckField(required=False, allow_null=True, help_text="Left out, it bans the words that the text bans.")
    team = serializers.UUIDField(required=False, allow_null=True, help_text=TEAM_HELP)


class MemoryBody(Body):
    text = serializers.CharField()
    team = serializers.UUIDField(required=False, allow_null=True, help_text=TEAM_HELP)


class TeamFilter(filters.FilterSet):
    team = filters.UUIDFilter()


class MemoryFilter(TeamFilter):
    status = filters.ChoiceFilter(choices=Memory.Status.choices, help_text="Default: `active`.")


class Instructions(Endpoint):
    """How this workspace works. Every agent is given them."""

    serializer_class = InstructionsSerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond(lambda: reread(Workspace, self.actor.workspace_id))

    @extend_schema(request=InstructionsBody)
    def update(self, request: Request) -> Response:
        body = self.body(InstructionsBody)
        return self.respond(lambda: save_instructions(self.actor, **body))


class Standards(ListModelMixin, RetrieveModelMixin, Endpoint):
    """Criteria that join every goal of the workspace, or of one team."""

    queryset = Standard.objects.all()
    serializer_class = StandardSerializer
    filterset_class = TeamFilter

    @extend_schema(request=StandardBody)
    def create(self, request: Request) -> Response:
        body = self.body(StandardBody)
        return self.respond(lambda: standards.add_standard(self.actor, **body), status=201)

    @extend_schema(request=StandardBody)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(StandardBody, partial=True)
        return self.respond(lambda: standards.edit_standard(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        standards.remove_standard(self.actor, id)
        return Response(status=204)


class Memories(ListModelMixin, RetrieveModelMixin, Endpoint):
    """Short notes that agents are given in every topic."""

    queryset = Memory.objects.all()
    serializer_class = MemorySerializer
    filterset_class = MemoryFilter

    def restrict(self, everything: Any) -> Any:
        only_active = self.action == "list" and not self.request.query_params.get("status")
        return everything.visible_to(self.actor).filter(**({"status": Memory.Status.ACTIVE} if only_active else {}))

    @extend_schema(request=MemoryBody)
    def create(self, request: Request) -> Response:
        body = self.body(MemoryBody)
        return self.respond(lambda: memories.add_memory(self.actor, **body), status=201)

    @extend_schema(request=MemoryBody)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(MemoryBody, partial=True)
        return self.respond(lambda: memories.edit_memory(self.actor, id, **body))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def approve(self, request: Request, id: UUID) -> Response:
        """Say yes to a memory that an agent proposed. To say no, delete it."""
        return self.respond(lambda: memories.approve_memory(self.actor, id))

    def destroy(self, request: Request, id: UUID) -> Response:
        memories.remove_memory(self.actor, id)
        return Response(status=204)
