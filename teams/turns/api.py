from uuid import UUID

import django_filters as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from runtimes.loop.activity import rounds_of
from teams.chat.api import InTopic
from teams.models import Approval, Turn
from teams.turns.actions import questions
from teams.turns.serializers import ApprovalSerializer, TurnSerializer
from teams.usage.serializers import UsageSerializer
from yaoyao.web.rest import Body, Endpoint


class AnswerBody(Body):
    decision = serializers.ChoiceField(Approval.Decision.choices, required=False, help_text="For a tool call.")
    text = serializers.CharField(required=False, allow_blank=True, help_text="An answer, or the reason for a denial.")


class ActSerializer(serializers.Serializer):
    tool = serializers.CharField()
    arguments = serializers.JSONField()
    result = serializers.JSONField(allow_null=True)


class RoundSerializer(serializers.Serializer):
    text = serializers.CharField()
    reasoning = serializers.CharField()
    usage = UsageSerializer()
    calls = ActSerializer(many=True)


class ActivitySerializer(serializers.Serializer):
    rounds = RoundSerializer(many=True)


class ApprovalFilter(filters.FilterSet):
    status = filters.ChoiceFilter(choices=Approval.Status.choices)
    kind = filters.ChoiceFilter(choices=Approval.Kind.choices)
    topic = filters.UUIDFilter("message__topic")


class TopicTurns(InTopic):
    queryset = Turn.objects.all()
    serializer_class = TurnSerializer
    filterset_fields = ["kind", "state"]


class Turns(RetrieveModelMixin, Endpoint):
    queryset = Turn.objects.all()
    serializer_class = TurnSerializer

    @extend_schema(responses=ActivitySerializer)
    @action(detail=True)
    def activity(self, request: Request, id: UUID) -> Response:
        """Each model call so far, with its reasoning, its tool calls and their results."""
        return self.respond(lambda: {"rounds": rounds_of(self.get_object())}, ActivitySerializer)


class Approvals(ListModelMixin, RetrieveModelMixin, Endpoint):
    queryset = Approval.objects.select_related("message")
    serializer_class = ApprovalSerializer
    filterset_class = ApprovalFilter

    @extend_schema(request=AnswerBody)
    @action(["POST"], detail=True)
    def answer(self, request: Request, id: UUID) -> Response:
        body = self.body(AnswerBody)
        return self.respond(lambda: questions.answer(self.actor, id, **body))
