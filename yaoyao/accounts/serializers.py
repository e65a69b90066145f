from rest_framework import serializers

from yaoyao.accounts.models import Invitation, Token, User, Workspace
from yaoyao.events import log


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    owner = serializers.IntegerField(source="owner_id", help_text="A person's id.")
    last_event = serializers.SerializerMethodField(
        help_text="Read this first, then the lists, then the events after it."
    )

    class Meta:
        model = Workspace
        fields = ["id", "name", "owner", "last_event"]

    def get_last_event(self, workspace: Workspace) -> int:
        return log.last_seq(workspace.id)


class UserSerializer(serializers.ModelSerializer[User]):
    is_admin = serializers.BooleanField(source="is_staff")
    workspaces = WorkspaceSerializer(many=True, source="workspaces_in_order", help_text="Your own comes first.")

    class Meta:
        model = User
        fields = ["id", "username", "is_admin", "email", "language", "time_zone", "workspaces"]


class PersonSerializer(serializers.ModelSerializer[User]):
    name = serializers.CharField(source="username")

    class Meta:
        model = User
        fields = ["id", "name"]


class ApiTokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "scope", "routine", "expires_at", "created_at", "last_used_on"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "note", "creates_account", "created_at", "expires_at"]
