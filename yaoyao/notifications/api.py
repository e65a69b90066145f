from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.core.db import represent
from yaoyao.core.throttling import Allowance
from yaoyao.notifications import actions, delivery
from yaoyao.notifications.channels import push
from yaoyao.notifications.models import Channel, Notification
from yaoyao.notifications.serializers import ChannelStateSerializer
from yaoyao.web.authentication import expect_lasting
from yaoyao.web.rest import Body, Endpoint

TESTS_PER_MINUTE = 10


class PushKeys(serializers.Serializer):
    p256dh = serializers.CharField(max_length=200)
    auth = serializers.CharField(max_length=200)


class PushSubscription(serializers.Serializer):
    endpoint = serializers.CharField(max_length=2000)
    keys = PushKeys()


class ChannelChoices(Body):
    name = serializers.CharField(max_length=100, required=False)
    subscribed = serializers.ListField(
        child=serializers.ChoiceField(Notification.Kind.choices), required=False, help_text="Default: every kind."
    )


class ChannelBody(ChannelChoices):
    kind = serializers.ChoiceField(Channel.Kind.choices)
    url = serializers.CharField(max_length=2000, required=False, help_text="For `app`: a webhook or Apprise URL.")
    subscription = PushSubscription(required=False, help_text="For `push`: the browser's PushSubscription.")


class PushKeySerializer(serializers.Serializer):
    key = serializers.CharField(help_text="The `applicationServerKey`, in base64url.")


def count_a_test(user_id: int) -> None:
    Allowance(f"tests {user_id}", TESTS_PER_MINUTE, 60).spend()


class Channels(ListModelMixin, Endpoint):
    """Where you are told of approvals, questions, mentions, results, budgets and paused routines."""

    queryset = Channel.objects.all()
    serializer_class = ChannelStateSerializer
    filterset_fields = ["kind"]

    def restrict(self, everything: Any) -> Any:
        return everything.filter(user=self.user)

    @extend_schema(request=ChannelBody)
    def create(self, request: Request) -> Response:
        """The same address gives the same channel, so no Idempotency-Key is needed."""
        expect_lasting(request)
        body = self.body(ChannelBody)
        count_a_test(self.user.pk)
        return Response(represent(ChannelStateSerializer, actions.add_channel(self.user, **body)), status=201)

    @extend_schema(request=ChannelChoices)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(ChannelChoices)
        return self.respond(lambda: actions.edit_channel(self.user, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        actions.remove_channel(self.user, id)
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def test(self, request: Request, id: UUID) -> Response:
        """Sends a message now. If it does not arrive, the error `not_sent` says why."""
        channel = self.get_object()
        count_a_test(self.user.pk)
        return Response(represent(ChannelStateSerializer, delivery.send_test(channel)))

    @extend_schema(responses=PushKeySerializer)
    @action(detail=False, url_path="push-key")
    def push_key(self, request: Request) -> Response:
        return Response({"key": push.public_key()})
