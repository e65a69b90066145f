import json
from functools import cached_property
from typing import Any
from uuid import UUID, uuid5

from django.core.files import File
from django.core.files.base import ContentFile
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.storage import Blob
from teams.goals.api import CriteriaField, ModeField
from teams.goals.models import Goal
from teams.routines import actions, firing
from teams.routines.models import Routine, Run
from teams.routines.serializers import RoutineRunSerializer, RoutineWithTimesSerializer
from teams.usage.api import BudgetBody
from yaoyao.accounts.access import person
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.throttling import Allowance
from yaoyao.web.parsers import BoundedJSONParser
from yaoyao.web.rest import Body, Endpoint

JSON_INPUT = "input.json"


class RoutineTerms(Body):
    name = serializers.CharField(max_length=100, required=False)
    request = serializers.CharField(required=False)
    criteria = CriteriaField(required=False)
    mode = ModeField(Goal.Mode.values, required=False)
    budget = BudgetBody(required=False, help_text="For each run.")
    cron = serializers.CharField(
        max_length=200, required=False, allow_blank=True, help_text="Five fields. Empty: it runs only when started."
    )
    time_zone = serializers.CharField(max_length=64, required=False, help_text="Default: yours.")


class RoutineBody(RoutineTerms):
    team = serializers.UUIDField(required=False)
    goal = serializers.UUIDField(required=False, help_text="The goal to repeat. It supplies whatever is left out.")


class RoutineChanges(RoutineTerms):
    paused = serializers.BooleanField(required=False)


class TriggerFiles(serializers.Serializer):
    file = serializers.ListField(child=serializers.FileField())


class Routines(ListModelMixin, RetrieveModelMixin, Endpoint):
    """Saved requests. Each runs in its owner's name, on a schedule or when it is started."""

    queryset = Routine.objects.all()
    serializer_class = RoutineWithTimesSerializer

    @cached_property
    def actor(self) -> Actor:
        if self.action == "run" and "X-Workspace" not in self.request.headers:
            # A program that has only this call's URL and token should need nothing more.
            theirs = Routine.objects.filter(id=self.kwargs["id"], owner=self.user)
            if workspace_id := theirs.values_list("workspace", flat=True).first():
                return person(self.user, workspace_id)
        return super().actor

    def key_for(self, key: str) -> str:
        # Programs that start different routines of one owner know nothing of each other's keys.
        return f"run:{uuid5(self.kwargs['id'], key)}" if self.action == "run" else key

    @extend_schema(request=RoutineBody)
    def create(self, request: Request) -> Response:
        """It needs a `name`, a `team` and a `request`, or a `goal` to repeat."""
        body = self.body(RoutineBody)
        return self.respond(lambda: actions.create_routine(self.actor, **body), status=201)

    @extend_schema(request=RoutineChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(RoutineChanges)
        return self.respond(lambda: actions.edit_routine(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        actions.remove_routine(self.actor, id)
        return Response(status=204)

    @extend_schema(
        request={"application/json": OpenApiTypes.ANY, "multipart/form-data": TriggerFiles},
        responses={201: RoutineRunSerializer},
    )
    @action(["POST"], detail=True, parser_classes=[BoundedJSONParser, MultiPartParser])
    def run(self, request: Request, id: UUID) -> Response:
        """Start a run now. Files become its uploads, and JSON becomes the upload `input.json`."""
        routine, files = self.get_object(), _files_in(request)
        arguments = ["run", *([file.name, Blob.of(file).sha256] for file in files)]
        if first := self.replayed(201, arguments):
            return first
        actions.expect_its_owner(self.actor, routine)
        Allowance(f"triggers {id}", limits.max_triggers_per_hour, 3600).spend()
        inputs = firing.stored_inputs(files)
        return self.respond(
            lambda: firing.trigger(self.actor, id, inputs), RoutineRunSerializer, status=201, arguments=arguments
        )


class Runs(ListModelMixin, Endpoint):
    """A routine's runs, with the verdict and the cost of each."""

    queryset = Run.objects.select_related("goal")
    serializer_class = RoutineRunSerializer

    def restrict(self, everything: Any) -> Any:
        return everything.filter(routine=find(Routine.objects.visible_to(self.actor), self.kwargs["routine_id"]))


def _files_in(request: Request) -> list[File]:
    data: Any = request.data
    files: list[File] = [file for _name, sent in request.FILES.lists() for file in sent]
    if request.content_type.startswith("multipart/"):
        data = {name: texts[0] if len(texts) == 1 else texts for name, texts in request.POST.lists()}
    if data in ({}, None):
        return files
    try:
        return [*files, ContentFile(json.dumps(data, ensure_ascii=False, indent=2).encode(), JSON_INPUT)]
    except UnicodeError:
        raise Invalid(_("The JSON has a character that is not valid Unicode.")) from None
