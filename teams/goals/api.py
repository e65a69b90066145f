from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any
from uuid import UUID

import django_filters as filters
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from runtimes.backends.pricing import expect_prices_for
from runtimes.tools.schema import compact_schema
from teams.chat.actions import uploads
from teams.goals import bundle, follow_ups, strategies
from teams.goals.actions import approve, assignments, revise, start, state, stopping
from teams.goals.models import Assignment, Goal, Verdict
from teams.goals.serializers import AssignmentSerializer, GoalSerializer, VerdictSerializer
from teams.models import Topic
from teams.reviews import criteria as rules
from teams.usage.api import BudgetBody
from teams.usage.serializers import SpendingSerializer
from yaoyao.core.db import as_id, find
from yaoyao.core.errors import NotFound
from yaoyao.core.search_terms import holding
from yaoyao.core.strict_models import without_nuls
from yaoyao.web.downloads import file_name, streamed
from yaoyao.web.rest import Body, Endpoint

_GOALS = Goal.objects.select_related("verdict").prefetch_related(
    "verdict__artifacts", "criterion_set", "evidence_set", "assignments__depends_on", "assignments__criterion_set"
)
MODE_NAMES = [*Goal.Mode.values, *Goal.MODE_ALIASES]
REVIEW_HELP = "False skips the review. Every criterion that you give must then have a check."


@extend_schema_field({"type": "array", "items": {"oneOf": [{"type": "string"}, compact_schema(rules.PersonsDraft)]}})
class CriteriaField(serializers.Field):
    def to_internal_value(self, data: Any) -> list[rules.PersonsDraft]:
        return rules.parse(without_nuls(data))


class ModeField(serializers.ChoiceField):
    def __init__(self, modes: list[str], **options: Any) -> None:
        names = [*modes, *Goal.MODE_ALIASES]
        wrong = format_lazy(_("Give one of the modes: {modes}."), modes=", ".join(names))
        super().__init__(names, error_messages=dict.fromkeys(["invalid_choice", "required", "null"], wrong), **options)

    def to_internal_value(self, data: Any) -> str:
        mode = super().to_internal_value(data)
        return str(Goal.MODE_ALIASES.get(mode, mode))


class GoalBody(Body):
    request = serializers.CharField()
    criteria = CriteriaField(required=False)
    attachments = serializers.ListField(child=serializers.UUIDField(), required=False, help_text="Artifact ids.")
    quote = serializers.UUIDField(required=False, allow_null=True, help_text="A message id.")
    mode = ModeField(Goal.Mode.values, required=False, help_text="Default: `team`. A goal keeps its first mode.")
    expects = serializers.ChoiceField(Goal.Expects.choices, required=False)
    sign_off = serializers.BooleanField(required=False)
    command = serializers.CharField(
        required=False, max_length=2000, help_text="Adds the criterion that it exits with 0."
    )
    review = serializers.BooleanField(required=False, help_text=REVIEW_HELP)
    budget = BudgetBody(required=False)


class CriteriaBody(Body):
    expected_revision = serializers.IntegerField()
    criteria = CriteriaField()


class ResumeBody(Body):
    instruction = serializers.CharField(required=False, allow_blank=True)
    budget = BudgetBody(required=False)


class ApproveBody(Body):
    expected_revision = serializers.IntegerField(help_text="The revision whose files you have read.")
    versions = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        help_text="Needed if delivered files have newer versions: the ids of those, or `[]` to keep the team's.",
    )


class ChangesBody(Body):
    expected_revision = serializers.IntegerField(help_text="The revision whose files you have read.")
    text = serializers.CharField(help_text="What should change. It becomes a criterion.")


class ConfirmBody(ApproveBody):
    index = serializers.IntegerField(help_text="The criterion's place in `criteria`, from 0.")


class WaiverBody(Body):
    standard = serializers.UUIDField()
    waived = serializers.BooleanField(required=False, help_text="False holds the goal to the standard again.")


class ReasonBody(Body):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class GoalFilter(filters.FilterSet):
    status = filters.MultipleChoiceFilter(choices=Goal.Status.choices, distinct=False)
    mode = filters.ChoiceFilter(choices=Goal.Mode.choices)
    topic = filters.UUIDFilter()
    team = filters.UUIDFilter("topic__team")
    q = filters.CharFilter(method="with_words", help_text="Words in the request or the topic's title.")

    def with_words(self, goals: QuerySet[Goal], name: str, words: str) -> QuerySet[Goal]:
        return goals.filter(holding(words, "request", "topic__title"))


def _expect_prices(topic: Topic, body: dict[str, Any], mode: str | None = None) -> None:
    """A runtime may have models of its own, and says itself if it knows no price."""
    if body.get("budget", {}).get("cost_usd"):
        goal = state.goal_of(topic)
        if strategies.for_mode(mode or (goal.mode if goal else Goal.Mode.TEAM)).works_in_its_chat:
            expect_prices_for(topic.team)


class GoalEndpoint(Endpoint):
    queryset = _GOALS
    serializer_class = GoalSerializer

    def respond_with_goal(self, effect: Callable[[], Goal], status: int = 200) -> Response:
        return self.respond(lambda: _GOALS.get(id=effect().id), status=status)


class TopicGoal(GoalEndpoint):
    @extend_schema(request=GoalBody)
    def create(self, request: Request, topic_id: UUID) -> Response:
        """Deliver: start the topic's goal, amend it if it is under way, or resume it. The work goes on afterwards."""
        body = self.body(GoalBody)
        topic = find(Topic.objects.visible_to(self.actor), topic_id)
        _expect_prices(topic, body, body.get("mode"))
        send = partial(start.deliver, self.actor, topic_id, **body)
        uploads.import_drafted_zips(self.actor, topic_id, body.get("attachments", []), send)
        return self.respond_with_goal(send, status=201)


class Goals(ListModelMixin, RetrieveModelMixin, GoalEndpoint):
    filterset_class = GoalFilter

    @extend_schema(request=CriteriaBody)
    @action(["PUT"], detail=True)
    def criteria(self, request: Request, id: UUID) -> Response:
        body = self.body(CriteriaBody)
        return self.respond_with_goal(lambda: revise.revise_criteria(self.actor, id, **body))

    @extend_schema(request=WaiverBody)
    @action(["POST"], detail=True)
    def waive(self, request: Request, id: UUID) -> Response:
        """Let this goal do without one standard. If its work has ended, the same files are judged again."""
        body = self.body(WaiverBody)
        return self.respond_with_goal(lambda: revise.waive_standard(self.actor, id, **body))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def stop(self, request: Request, id: UUID) -> Response:
        return self.respond_with_goal(lambda: stopping.stop_goal(self.actor, id))

    @extend_schema(request=ResumeBody)
    @action(["POST"], detail=True)
    def resume(self, request: Request, id: UUID) -> Response:
        body = self.body(ResumeBody)
        _expect_prices(self.get_object().topic, body)
        return self.respond_with_goal(lambda: start.resume_goal(self.actor, id, **body))

    @extend_schema(request=ConfirmBody)
    @action(["POST"], detail=True)
    def confirm(self, request: Request, id: UUID) -> Response:
        body = self.body(ConfirmBody)
        return self.respond_with_goal(lambda: approve.confirm(self.actor, id, **body))

    @extend_schema(request=ApproveBody)
    @action(["POST"], detail=True)
    def approve(self, request: Request, id: UUID) -> Response:
        """Confirm every criterion at once, also against the reviewer. No approval overrules a check that fails."""
        body = self.body(ApproveBody)
        return self.respond_with_goal(lambda: approve.approve(self.actor, id, **body))

    @extend_schema(request=ChangesBody)
    @action(["POST"], detail=True, url_path="request-changes")
    def request_changes(self, request: Request, id: UUID) -> Response:
        """Send the delivery back to its authors."""
        body = self.body(ChangesBody)
        return self.respond_with_goal(lambda: approve.request_changes(self.actor, id, **body))

    @extend_schema(
        parameters=[OpenApiParameter("verdict", OpenApiTypes.UUID, description="For an earlier delivery.")],
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    @action(detail=True)
    def archive(self, request: Request, id: UUID) -> FileResponse:
        """The latest deliverables, with a manifest of their hashes and the evidence."""
        goal = self.get_object()
        earlier = find(goal.verdicts.all(), as_id(wanted)) if (wanted := request.query_params.get("verdict")) else None
        return streamed(
            request._request, bundle.pack(goal, earlier), f"{file_name(goal.topic.title)}.zip", "application/zip"
        )

    @extend_schema(responses={(200, "text/x-diff"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="follow-up-patch")
    def follow_up_patch(self, request: Request, id: UUID) -> FileResponse:
        """What has changed since the last delivery, for a folder to which that one's patch was applied."""
        if not (patch := follow_ups.follow_up_patch(self.get_object())):
            raise NotFound(_("No earlier delivery of this goal had another patch."))
        return streamed(request._request, BytesIO(patch), follow_ups.FOLLOW_UP_PATH, "text/x-diff")

    @extend_schema(responses=SpendingSerializer)
    @action(detail=True)
    def usage(self, request: Request, id: UUID) -> Response:
        """In all generations, and by agent."""
        return self.respond(lambda: self.get_object().spending(), SpendingSerializer)


class Verdicts(ListModelMixin, Endpoint):
    """Every ruling on the goal's work, with the file versions that it pinned."""

    queryset = Verdict.objects.prefetch_related("artifacts")
    serializer_class = VerdictSerializer
    filterset_fields = ["status", "generation"]

    def restrict(self, everything: Any) -> Any:
        return everything.filter(goal=find(Goal.objects.visible_to(self.actor), self.kwargs["goal_id"]))


class Assignments(RetrieveModelMixin, Endpoint):
    queryset = Assignment.objects.all()
    serializer_class = AssignmentSerializer

    @extend_schema(request=ReasonBody)
    @action(["POST"], detail=True)
    def stop(self, request: Request, id: UUID) -> Response:
        return self._decide(assignments.cancel_assignment, id)

    @extend_schema(request=ReasonBody)
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: UUID) -> Response:
        return self._decide(assignments.retry_assignment, id)

    @extend_schema(request=ReasonBody)
    @action(["POST"], detail=True)
    def accept(self, request: Request, id: UUID) -> Response:
        return self._decide(assignments.accept_assignment, id)

    def _decide(self, decision: Callable[..., Assignment], id: UUID) -> Response:
        body = self.body(ReasonBody)
        return self.respond(lambda: decision(self.actor, id, **body))
