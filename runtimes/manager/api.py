"""The Manager's API for clients, under /api/agnet."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import django_filters as filters
from django.db.models import Q, QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.downloads import download
from runtimes.manager.actions import deployments
from runtimes.manager.models import RUNTIME_KINDS, Archive, Callback, Deployment
from runtimes.manager.serializers import (
    RENAMED,
    STATUSES,
    ArchiveSerializer,
    CallbackSerializer,
    DeploymentSerializer,
    DiagnosticsSerializer,
    StaffArchiveSerializer,
)
from runtimes.protocol.base import KINDS
from teams.goals.api import REVIEW_HELP, CriteriaField, ModeField
from teams.goals.models import Goal
from teams.turns.api import AnswerBody
from teams.usage.api import BudgetBody
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id, find
from yaoyao.core.errors import NotFound
from yaoyao.web.rest import Body, Endpoint

_DEPLOYMENTS = Deployment.objects.select_related("goal").prefetch_related(
    "runs__relays__approval__message", "goal__criterion_set", "goal__evidence_set"
)


class DeploymentBody(Body):
    mode = ModeField(list(KINDS))
    sub_mode = serializers.CharField(max_length=40, required=False, allow_blank=True)
    client_role = serializers.ChoiceField(["main_agent"])
    task_id = serializers.CharField(max_length=190, help_text="One deployment for each, in a workspace.")
    conversation_id = serializers.CharField(max_length=200)
    objective = serializers.CharField()
    criteria = CriteriaField(required=False)
    expects = serializers.ChoiceField(Goal.Expects.choices, required=False)
    review = serializers.BooleanField(required=False, help_text=REVIEW_HELP)
    budget = BudgetBody(required=False)


class DeploymentFilter(filters.FilterSet):
    mode = filters.ChoiceFilter("runtime_kind", choices=RUNTIME_KINDS)
    status = filters.MultipleChoiceFilter(choices=[(one, one) for one in STATUSES], method="with_status")
    task_id = filters.CharFilter()
    conversation_id = filters.CharFilter()
    goal_id = filters.UUIDFilter("goal")

    def with_status(self, found: QuerySet, name: str, wanted: list[str]) -> QuerySet:
        return found.filter(goal__status__in=[one for one in Goal.Status.values if RENAMED.get(one, one) in wanted])


def _to_diagnose(actor: Actor, deployment_id: UUID) -> Deployment:
    if not actor.is_staff:
        raise NotFound
    return find(Deployment.objects.open_to_diagnosis(actor.user_id), deployment_id)


class Deployments(ListModelMixin, RetrieveModelMixin, Endpoint):
    queryset = _DEPLOYMENTS
    serializer_class = DeploymentSerializer
    filterset_class = DeploymentFilter

    @extend_schema(request=DeploymentBody, responses={200: DeploymentSerializer, 201: DeploymentSerializer})
    def create(self, request: Request) -> Response:
        """Start a deployment. The work goes on afterwards. A repeat of the same task answers 200."""
        body = self.body(DeploymentBody)
        del body["client_role"]
        is_new = True

        def deploy() -> Deployment:
            nonlocal is_new
            deployment, is_new = deployments.deploy(self.actor, **body)
            return deployment

        response = self._respond(deploy)
        response.status_code = 201 if is_new else 200
        return response

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def stop(self, request: Request, id: UUID) -> Response:
        return self._respond(lambda: deployments.stop(self.actor, id))

    @extend_schema(request=AnswerBody)
    @action(["POST"], detail=True, url_path="approvals/<str:approval_id>")
    def answer(self, request: Request, id: UUID, approval_id: str) -> Response:
        body = self.body(AnswerBody)
        return self._respond(lambda: deployments.answer(self.actor, id, approval_id, **body))

    @extend_schema(responses=DiagnosticsSerializer)
    @action(detail=True)
    def diagnostics(self, request: Request, id: UUID) -> Response:
        """Each run with its plan. For admins, in any workspace, except for other people's direct chats."""
        return self.respond(lambda: _to_diagnose(self.actor, id), DiagnosticsSerializer)

    def _respond(self, effect: Callable[[], Deployment]) -> Response:
        return self.respond(lambda: _DEPLOYMENTS.get(id=effect().id))


class Callbacks(ListModelMixin, Endpoint):
    """What the runtime sent, newest first. For those who may see the diagnostics."""

    queryset = Callback.objects.all()
    serializer_class = CallbackSerializer
    filterset_fields = ["runtime_deployment_id"]
    ordering = "-id"

    def restrict(self, everything: Any) -> Any:
        return everything.filter(deployment=_to_diagnose(self.actor, self.kwargs["id"]))


class Archives(ListModelMixin, Endpoint):
    """The newest verified version of each file that the runtime has announced."""

    queryset = Archive.objects.filter(file__deleted=False).select_related("file", "run")
    filterset_fields = ["path"]
    lookup_url_kwarg = "artifact_id"
    lookup_value_converter = "str"

    def restrict(self, everything: Any) -> Any:
        ours = everything.filter(run__deployment=find(Deployment.objects.visible_to(self.actor), self.kwargs["id"]))
        return ours.filter(is_replaced=False) if self.action == "list" else ours

    def get_serializer_class(self) -> type[serializers.BaseSerializer]:
        return StaffArchiveSerializer if self.request and self.request.user.is_staff else ArchiveSerializer

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def content(self, request: Request, id: UUID, artifact_id: str) -> FileResponse:
        """The Manager's own copy."""
        named = self.get_queryset().filter(Q(public_id=artifact_id) | Q(file=as_id(artifact_id)))
        if (archive := named.order_by("created_at").last()) is None:
            raise NotFound
        return download(request._request, archive.file)
