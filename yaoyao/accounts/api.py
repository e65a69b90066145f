from typing import cast

from django.contrib.auth import authenticate
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.accounts import actions
from yaoyao.accounts.models import User, Workspace
from yaoyao.core.errors import Refusal
from yaoyao.events import log
from yaoyao.web.rest import Body, Endpoint


class WrongCredentials(Refusal):
    status = 401
    code = "wrong_credentials"
    message = _("The username or the password is wrong.")


class Credentials(Body):
    username = serializers.CharField(max_length=150)
    password = serializers.CharField(max_length=1000, trim_whitespace=False)


class TokenSerializer(serializers.Serializer):
    token = serializers.CharField()


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    last_event = serializers.SerializerMethodField(
        help_text="Read this first, then the lists, then the events after it."
    )

    class Meta:
        model = Workspace
        fields = ["id", "name", "last_event"]

    def get_last_event(self, workspace: Workspace) -> int:
        return log.last_seq(workspace.id)


class UserSerializer(serializers.ModelSerializer[User]):
    is_admin = serializers.BooleanField(source="is_staff")
    workspaces = WorkspaceSerializer(many=True)

    class Meta:
        model = User
        fields = ["id", "username", "is_admin", "workspaces"]


class Tokens(Endpoint):
    authentication_classes = []
    permission_classes = [AllowAny]

    @extend_schema(request=Credentials, responses=TokenSerializer)
    def create(self, request: Request) -> Response:
        """Make an API token. Each call makes a new one, because a receipt may not hold a secret."""
        user = authenticate(request._request, **self.body(Credentials))
        if user is None:
            raise WrongCredentials
        return Response({"token": actions.issue_token(user, "API sign-in")})


class Me(Endpoint):
    serializer_class = UserSerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond(lambda: cast(User, request.user))
