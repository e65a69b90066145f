from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.contrib.auth import authenticate
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.accounts import access
from yaoyao.accounts.actions import colleagues, users
from yaoyao.accounts.actions.colleagues import remove_person
from yaoyao.accounts.emails import ask_to_confirm
from yaoyao.accounts.models import Invitation, Token, User
from yaoyao.accounts.passwords import change_own_password
from yaoyao.accounts.serializers import (
    ApiTokenSerializer,
    InvitationSerializer,
    PersonSerializer,
    UserSerializer,
    WorkspaceSerializer,
)
from yaoyao.core.db import represent
from yaoyao.core.errors import Refusal
from yaoyao.web.links import public_link
from yaoyao.web.rest import Body, Endpoint


class WrongCredentials(Refusal):
    status = 401
    code = "wrong_credentials"
    message = _("The username or the password is wrong.")


def _password() -> serializers.CharField:
    return serializers.CharField(max_length=1000, trim_whitespace=False)


class Credentials(Body):
    username = serializers.CharField(max_length=150)
    password = _password()
    name = serializers.CharField(max_length=100, required=False, help_text="What the token is for, such as a device.")


class SignUpBody(Credentials):
    invitation = serializers.CharField(help_text="The last part of an admin's invitation link.")


class JoinBody(Body):
    invitation = serializers.CharField(help_text="The last part of the link.")


class PasswordBody(Body):
    old_password = _password()
    new_password = _password()
    keep_tokens = serializers.BooleanField(required=False, help_text="Your other API tokens stay valid.")


class PreferencesBody(Body):
    language = serializers.ChoiceField(settings.LANGUAGES, allow_blank=True, help_text="Empty for Accept-Language.")
    time_zone = serializers.CharField(allow_blank=True, help_text="Such as Asia/Shanghai.")


class EmailBody(Body):
    email = serializers.EmailField(max_length=254)
    password = serializers.CharField(
        max_length=1000, trim_whitespace=False, required=False, help_text="Needed if you can sign in with one."
    )


class TokenBody(Body):
    name = serializers.CharField(max_length=100)
    scope = serializers.ChoiceField(Token.Scope.choices, required=False, help_text="Default: `all`, or `routine`.")
    routine = serializers.UUIDField(required=False, allow_null=True, help_text="The only routine that it may start.")
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class InvitationBody(Body):
    note = serializers.CharField(max_length=100, required=False, allow_blank=True, help_text="Who it is for.")


class TokenSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    token = serializers.CharField()


class NewInvitationSerializer(InvitationSerializer):
    link = serializers.URLField(help_text="It is not shown again.")

    class Meta:
        model = Invitation
        fields = [*InvitationSerializer.Meta.fields, "link"]


def _new_token(user: User, name: str, **terms: Any) -> dict[str, Any]:
    secret = users.issue_token(user, name, **terms)
    return {"id": Token.objects.get(digest=access.token_digest(secret)).id, "token": secret}


class Doorway(Endpoint):
    """Each call makes a new token and ignores any Idempotency-Key, because a receipt may not hold a secret."""

    authentication_classes = []
    permission_classes = [AllowAny]

    @extend_schema(operation_id="auth_token_create", request=Credentials, responses=TokenSerializer)
    def sign_in(self, request: Request) -> Response:
        body = self.body(Credentials)
        user = authenticate(request._request, username=body["username"], password=body["password"])
        if user is None:
            raise WrongCredentials
        return Response(_new_token(user, body.get("name", "API sign-in")))

    @extend_schema(request=SignUpBody, responses={201: TokenSerializer})
    def sign_up(self, request: Request) -> Response:
        """Make an account with an admin's invitation, and join that workspace."""
        body = self.body(SignUpBody)
        user, _workspace = colleagues.join_as_new_user(body["invitation"], body["username"], body["password"])
        return Response(_new_token(user, body.get("name", "API sign-in")), status=201)


class Me(Endpoint):
    serializer_class = UserSerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond(lambda: self.user)

    @extend_schema(request=PreferencesBody)
    def partial_update(self, request: Request) -> Response:
        body = self.body(PreferencesBody, partial=True)
        return self.respond(lambda: users.set_preferences(self.user, **body))

    @extend_schema(request=PasswordBody)
    def password(self, request: Request) -> Response:
        """It ends your other browser sessions, and your other tokens."""
        change_own_password(request._request, self.user, **self.body(PasswordBody))
        return Response(represent(UserSerializer, self.user))

    @extend_schema(request=EmailBody, responses={202: None})
    def email(self, request: Request) -> Response:
        """Sends a link to the address. It becomes yours when you open that link."""
        ask_to_confirm(request._request, self.user, **self.body(EmailBody))
        return Response(status=202)


class Tokens(ListModelMixin, Endpoint):
    queryset = Token.objects.all()
    serializer_class = ApiTokenSerializer
    filterset_fields = ["name"]

    def restrict(self, everything: Any) -> Any:
        return everything.filter(user=self.user)

    @extend_schema(request=TokenBody, responses={201: TokenSerializer})
    def create(self, request: Request) -> Response:
        """The token is not shown again, so any Idempotency-Key is ignored. It expires no later than the caller's."""
        body = self.body(TokenBody)
        if isinstance(request.auth, Token) and (latest := request.auth.expires_at):
            body["expires_at"] = min(latest, body.get("expires_at") or latest)
        return Response(_new_token(self.user, **body), status=201)

    def destroy(self, request: Request, id: UUID) -> Response:
        users.revoke_token(self.user, id)
        return Response(status=204)


class People(ListModelMixin, Endpoint):
    queryset = User.objects.all()
    serializer_class = PersonSerializer
    lookup_value_converter = "int"
    ordering = "-id"

    def restrict(self, everything: Any) -> Any:
        return everything.filter(workspaces=self.actor.workspace_id)

    def destroy(self, request: Request, id: int) -> Response:
        """As the owner, remove someone. With your own id, leave."""
        remove_person(self.actor, id)
        return Response(status=204)


class Invitations(ListModelMixin, Endpoint):
    """The open ones, for the workspace's owner."""

    queryset = Invitation.objects.select_related("created_by")
    serializer_class = InvitationSerializer

    @extend_schema(request=InvitationBody, responses={201: NewInvitationSerializer})
    def create(self, request: Request) -> Response:
        """The link is not shown again, so any Idempotency-Key is ignored."""
        invitation, secret = colleagues.invite(self.actor, **self.body(InvitationBody))
        link = public_link(request._request, reverse("join", args=[secret]))
        return Response({**represent(InvitationSerializer, invitation), "link": link}, status=201)

    def destroy(self, request: Request, id: UUID) -> Response:
        colleagues.withdraw_invitation(self.actor, id)
        return Response(status=204)

    @extend_schema(request=JoinBody, responses=WorkspaceSerializer)
    @action(["POST"], detail=False)
    def accept(self, request: Request) -> Response:
        secret = self.body(JoinBody)["invitation"]
        return self.respond(lambda: colleagues.join(cast(User, request.user), secret), WorkspaceSerializer)
