from uuid import UUID

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from artifacts.skills import actions, bundles, manifest
from artifacts.skills.bundles import Bundle
from artifacts.skills.models import Skill
from artifacts.skills.serializers import SkillSerializer, SkillTextSerializer
from yaoyao.core.db import represent
from yaoyao.core.errors import Invalid
from yaoyao.web.pagination import Offset
from yaoyao.web.rest import Body, Endpoint


class SkillTextBody(Body):
    text = serializers.CharField(trim_whitespace=False, help_text="The whole SKILL.md.")


class SkillBody(Body):
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="The whole SKILL.md.")
    file = serializers.FileField(required=False, help_text="Or a SKILL.md, or a zip of one or more skills' folders.")


class Skills(Endpoint):
    """The workspace's skills, and the built-in ones. An agent's `skills` says which it may use."""

    queryset = Skill.objects.defer("text").prefetch_related("files")
    serializer_class = SkillTextSerializer
    parser_classes = [*api_settings.DEFAULT_PARSER_CLASSES, MultiPartParser]  # type: ignore[list-item]
    pagination_class = Offset

    @extend_schema(responses=SkillSerializer(many=True))
    def list(self, request: Request) -> Response:
        found = self.paginate_queryset(self.queryset.available_in(self.actor.workspace_id))  # type: ignore[arg-type]
        return self.get_paginated_response([represent(SkillSerializer, skill) for skill in found or []])

    def retrieve(self, request: Request, id: UUID) -> Response:
        return self.respond(lambda: actions.find_skill(self.actor, id))

    @extend_schema(request=SkillBody)
    def create(self, request: Request) -> Response:
        """A file replaces any skill of the same name. If it holds several skills, the answer is the first."""
        body = self.body(SkillBody)
        if len(body) != 1:
            raise Invalid(_("Give a file or a text."), field="file")
        found = bundles.unpack(body["file"]) if "file" in body else [Bundle(manifest.parse(body["text"]))]
        return self.respond(
            lambda: actions.add_skills(self.actor, found, may_replace="file" in body)[0],
            status=201,
            arguments=repr(found),
        )

    @extend_schema(request=SkillTextBody)
    def update(self, request: Request, id: UUID) -> Response:
        """Change its SKILL.md. For a built-in skill, this saves the workspace's own version, under a new id."""
        actions.find_skill(self.actor, id)
        bundle = Bundle(manifest.parse(self.body(SkillTextBody)["text"]))
        return self.respond(lambda: actions.edit_skill(self.actor, id, bundle))

    def destroy(self, request: Request, id: UUID) -> Response:
        actions.remove_skill(self.actor, id)
        return Response(status=204)
