from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.core.db import find, represent
from yaoyao.notifications.api import count_a_test
from yaoyao.web.authentication import expect_lasting
from yaoyao.web.rest import Body, Endpoint
from yaoyao.webhooks import actions, delivery
from yaoyao.webhooks.models import Delivery, Webhook
from yaoyao.webhooks.serializers import WebhookDeliverySerializer, WebhookSerializer


def _events() -> serializers.ListField:
    advice = "Types such as `goal.created`, or subjects such as `goal`. Default: `verdict` and `routine_run`."
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=advice)


class WebhookBody(Body):
    url = serializers.CharField(max_length=2000)
    events = _events()


class WebhookChanges(Body):
    events = _events()
    is_active = serializers.BooleanField(required=False)


class NewWebhookSerializer(WebhookSerializer):
    secret = serializers.CharField(help_text="It signs each request, and is not shown again.")

    class Meta:
        model = Webhook
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class Webhooks(ListModelMixin, RetrieveModelMixin, Endpoint):
    """For the workspace's owner. Events of direct chats are never sent."""

    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer

    @extend_schema(request=WebhookBody, responses={201: NewWebhookSerializer})
    def create(self, request: Request) -> Response:
        """The secret is not shown again, so any Idempotency-Key is ignored."""
        expect_lasting(request)
        webhook, secret = actions.add_webhook(self.actor, **self.body(WebhookBody))
        return Response({**represent(WebhookSerializer, webhook), "secret": secret}, status=201)

    @extend_schema(request=WebhookChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(WebhookChanges)
        return self.respond(lambda: actions.edit_webhook(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        actions.remove_webhook(self.actor, id)
        return Response(status=204)

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def test(self, request: Request, id: UUID) -> Response:
        """Sends a `webhook.test` event now. If it does not arrive, the error `not_sent` says why."""
        webhook = self.get_object()
        count_a_test(self.user.pk)
        delivery.send_test(webhook)
        return Response(status=204)


class WebhookDeliveries(ListModelMixin, Endpoint):
    queryset = Delivery.objects.all()
    serializer_class = WebhookDeliverySerializer
    filterset_fields = ["status"]
    ordering = "-seq"

    def restrict(self, everything: Any) -> Any:
        return everything.filter(webhook=find(Webhook.objects.visible_to(self.actor), self.kwargs["webhook_id"]))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, webhook_id: UUID, id: UUID) -> Response:
        return self.respond(lambda: actions.send_again(self.actor, webhook_id, id))
