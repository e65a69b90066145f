from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.accounts.models import User, Workspace
from yaoyao.core.errors import NotFound
from yaoyao.sso import actions
from yaoyao.sso.models import Provider
from yaoyao.sso.serializers import ProviderSerializer
from yaoyao.web.rest import Body, Endpoint


class ProviderBody(Body):
    name = serializers.CharField(max_length=60)
    issuer = serializers.CharField(max_length=300)
    client_id = serializers.CharField(max_length=300)
    client_secret = serializers.CharField(required=False, max_length=2000, help_text="Left out, the saved one stays.")
    allowed_domains = serializers.ListField(
        child=serializers.CharField(max_length=253), required=False, help_text="With none, no account is created."
    )
    trusts_addresses = serializers.BooleanField(required=False)
    workspace = serializers.PrimaryKeyRelatedField(
        queryset=Workspace.objects.of_people(),
        pk_field=serializers.UUIDField(),
        required=False,
        allow_null=True,
        help_text="Newcomers join it.",
    )
    recovery_admin = serializers.PrimaryKeyRelatedField(
        queryset=User.objects.filter(is_staff=True, is_active=True),
        pk_field=serializers.IntegerField(min_value=1, max_value=2**31),
        required=False,
        allow_null=True,
        help_text="Turns passwords off for everyone else.",
    )


class SingleSignOn(Endpoint):
    """The OpenID Connect provider, for admins."""

    serializer_class = ProviderSerializer

    def retrieve(self, request: Request) -> Response:
        actions.expect_admin(self.actor)
        if (provider := Provider.objects.first()) is None:
            raise NotFound
        return self.respond(lambda: provider)

    @extend_schema(request=ProviderBody)
    def update(self, request: Request) -> Response:
        actions.expect_admin(self.actor)
        body = self.body(ProviderBody)
        return self.respond(lambda: actions.save_provider(self.actor, **body))

    def destroy(self, request: Request) -> Response:
        actions.remove_provider(self.actor)
        return Response(status=204)
