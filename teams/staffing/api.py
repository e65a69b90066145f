from typing import Any
from uuid import UUID

import django_filters as filters
from django.conf import settings
from django.core.files.base import ContentFile
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.storage import store
from teams.chat.serializers import TeamSerializer
from teams.composition.roles import ROLES
from teams.composition.suggestion import KINDS
from teams.staffing import actions
from teams.staffing.models import Classification, Pattern
from teams.staffing.proposals import Proposal, propose
from teams.staffing.serializers import ClassificationSerializer, PatternSerializer, ProposalSerializer
from yaoyao.core.limits import limits
from yaoyao.core.strict_models import without_nuls
from yaoyao.web.rest import Body, Endpoint


class PatternBody(Body):
    name = serializers.CharField(max_length=100)
    pattern = serializers.CharField(max_length=2000)
    description = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    category = serializers.CharField(max_length=60, required=False, allow_blank=True)


class CompositionBody(Body):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)
    org_patterns = serializers.ListField(
        child=serializers.DictField(),
        required=False,
        allow_null=True,
        max_length=limits.max_patterns,
        help_text="Each with any of name, pattern, description and category. Default: the workspace's patterns.",
    )
    kind = serializers.ChoiceField(
        KINDS,
        required=False,
        help_text="Default: what the text is about.",
        error_messages={"invalid_choice": f"Choose one of {', '.join(KINDS)}."},
    )


class MemberBody(Body):
    type = serializers.ChoiceField(list(ROLES))
    agent = serializers.UUIDField(required=False, allow_null=True, help_text="Default: a new agent.")


class StaffingBody(CompositionBody):
    name = serializers.CharField(required=False)
    members = serializers.ListField(child=MemberBody(), required=False, help_text="Default: the proposal's.")
    lead_may_manage = serializers.BooleanField(required=False)

    def validate_members(self, members: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if len({member["type"] for member in members}) < len(members):
            raise serializers.ValidationError(_("Each type can have only one member."))
        return members


class ClassificationFilter(filters.FilterSet):
    team = filters.UUIDFilter()


class Compositions(Endpoint):
    # In JSON, a byte of text takes up to six.
    max_body_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

    @extend_schema(request=CompositionBody, responses={200: ProposalSerializer})
    def create(self, request: Request) -> Response:
        """Classify a requirements text, and propose a team. Nothing is created."""
        proposal = self._proposal(self.body(CompositionBody))
        return self.respond(lambda: proposal, ProposalSerializer)

    @extend_schema(request=StaffingBody, responses={201: TeamSerializer})
    def form_team(self, request: Request) -> Response:
        """Create the proposed team, or your own choice of roles, with the text in its first topic."""
        body = self.body(StaffingBody)
        proposal = self._proposal(body)
        if "members" in body:
            body["members"] = {member["type"]: member.get("agent") for member in body["members"]}
        blob = store(ContentFile(proposal.text.encode()))
        return self.respond(lambda: actions.form_team(self.actor, proposal, blob, **body), TeamSerializer, status=201)

    def _proposal(self, body: dict[str, Any]) -> Proposal:
        patterns = without_nuls(body.pop("org_patterns", None))
        proposal = propose(self.actor, body.pop("text"), org_patterns=patterns, kind=body.pop("kind", None))
        actions.audit_override(self.actor, proposal)
        return proposal


class Patterns(ListModelMixin, RetrieveModelMixin, Endpoint):
    queryset = Pattern.objects.all()
    serializer_class = PatternSerializer
    filterset_fields = ["name", "category"]

    @extend_schema(request=PatternBody)
    def create(self, request: Request) -> Response:
        body = self.body(PatternBody)
        return self.respond(lambda: actions.save_pattern(self.actor, None, **body), status=201)

    @extend_schema(request=PatternBody)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(PatternBody, partial=True)
        return self.respond(lambda: actions.save_pattern(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        actions.remove_pattern(self.actor, id)
        return Response(status=204)


class Classifications(ListModelMixin, Endpoint):
    """The classifications that led to teams."""

    queryset = Classification.objects.exclude(team=None)
    serializer_class = ClassificationSerializer
    filterset_class = ClassificationFilter
