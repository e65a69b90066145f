from functools import cached_property, partial
from typing import Any
from uuid import UUID

import django_filters as filters
from django.http import FileResponse
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.models import Artifact, DraftFile
from artifacts.serializers import ArtifactSerializer
from artifacts.storage import store
from teams.chat import presets
from teams.chat.actions import messages, teams, uploads
from teams.chat.actions.reading import mark_read
from teams.chat.actions.teams import update_team
from teams.chat.export import export
from teams.chat.serializers import MarkSerializer, MessageSerializer, TeamSerializer, TopicSerializer
from teams.deletion import topics
from teams.deletion.messages import delete_message, edit_message
from teams.goals.actions import stopping
from teams.models import Message, Team, Topic
from teams.turns.actions import routing
from teams.turns.serializers import TurnSerializer
from teams.turns.waits import waits_in
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.web.downloads import file_name, streamed
from yaoyao.web.rest import Body, Endpoint


class TeamBody(Body):
    name = serializers.CharField()
    members = serializers.ListField(child=serializers.UUIDField(), help_text="Agent ids, the lead among them.")
    lead = serializers.UUIDField()
    rules = serializers.CharField(required=False, allow_blank=True)


class TeamChanges(TeamBody):
    archived = serializers.BooleanField(required=False)


class TemplateBody(Body):
    template = serializers.ChoiceField(list(presets.TEMPLATES))


class WaitSerializer(serializers.Serializer):
    turn = serializers.UUIDField(source="turn.id")
    reason = serializers.CharField()
    behind = serializers.UUIDField(source="behind.id", allow_null=True, help_text="A topic, if you may see it.")
    place = serializers.IntegerField(allow_null=True, help_text="In the queue for its agent or for a slot, from 1.")


class QueueSerializer(serializers.Serializer):
    waits = WaitSerializer(many=True)


class TopicBody(Body):
    title = serializers.CharField(required=False, help_text="Default: taken from its first message.")


class TopicChanges(TopicBody):
    archived = serializers.BooleanField(required=False)


class ReadBody(Body):
    number = serializers.IntegerField(min_value=0, required=False, help_text="Default: the last message's.")


class MessageBody(Body):
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    attachments = serializers.ListField(child=serializers.UUIDField(), required=False, help_text="Artifact ids.")
    quote = serializers.UUIDField(required=False, allow_null=True, help_text="A message id.")


class MessageChanges(Body):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)


class UploadBody(Body):
    file = serializers.FileField(allow_empty_file=True)
    draft = serializers.BooleanField(
        required=False,
        help_text="Keep it to yourself, as version 0, until a message or a goal has it as an attachment.",
    )


class UploadSerializer(ArtifactSerializer):
    imported = serializers.IntegerField(help_text="How many files of a zip are now in the topic.")
    skipped = serializers.IntegerField(help_text="How many were ignored, or were links.")

    class Meta:
        model = Artifact
        fields = [*ArtifactSerializer.Meta.fields, "imported", "skipped"]


class TeamFilter(filters.FilterSet):
    name = filters.CharFilter()
    lead = filters.UUIDFilter()
    archived = filters.BooleanFilter()
    member = filters.UUIDFilter("members")
    is_direct = filters.BooleanFilter("private_to", "isnull", exclude=True)


class MessageFilter(filters.FilterSet):
    up_to = filters.NumberFilter("number", "lte", help_text="A message's number, to open the list at a search hit.")

    class Meta:
        model = Message
        fields = ["kind", "status", "author_kind"]


class Teams(ListModelMixin, RetrieveModelMixin, Endpoint):
    queryset = Team.objects.prefetch_related("members")
    serializer_class = TeamSerializer
    filterset_class = TeamFilter

    @extend_schema(request=TeamBody)
    def create(self, request: Request) -> Response:
        body = self.body(TeamBody)
        return self.respond(lambda: teams.create_team(self.actor, **body), status=201)

    @extend_schema(request=TeamChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        body = self.body(TeamChanges, partial=True)
        return self.respond(lambda: update_team(self.actor, id, **body))

    @extend_schema(request=None)
    @action(["POST"], detail=False)
    def starter(self, request: Request) -> Response:
        """Make the starter team, or return it."""
        return self.respond(lambda: teams.create_starter_team(self.actor))

    @extend_schema(request=TemplateBody, responses={201: TeamSerializer})
    @action(["POST"], detail=False, url_path="from-template")
    def from_template(self, request: Request) -> Response:
        body = self.body(TemplateBody)
        return self.respond(lambda: teams.create_team_from_template(self.actor, **body), status=201)

    @extend_schema(request=None)
    def direct_chat(self, request: Request, id: UUID) -> Response:
        """Open the caller's direct chat with this agent."""
        return self.respond(lambda: teams.open_direct_chat(self.actor, id))


class TeamTopics(ListModelMixin, Endpoint):
    queryset = Topic.objects.all()
    serializer_class = TopicSerializer
    filterset_fields = ["title", "archived"]

    def restrict(self, everything: Any) -> Any:
        return everything.visible_to(self.actor).filter(
            team=find(Team.objects.visible_to(self.actor), self.kwargs["team_id"])
        )

    @extend_schema(request=TopicBody)
    def create(self, request: Request, team_id: UUID) -> Response:
        body = self.body(TopicBody)
        return self.respond(lambda: teams.create_topic(self.actor, team_id, **body), status=201)


class Topics(RetrieveModelMixin, Endpoint):
    queryset = Topic.objects.all()
    serializer_class = TopicSerializer

    @extend_schema(request=TopicChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        """Archiving stops its work."""
        body = self.body(TopicChanges, partial=True)
        return self.respond(lambda: teams.update_topic(self.actor, id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        """For good, with its messages, files and goal. In a team, only the workspace's owner can."""
        topics.delete_topic(self.actor, id)
        return Response(status=204)

    @extend_schema(request=ReadBody, responses=MarkSerializer)
    @action(["POST"], detail=True)
    def read(self, request: Request, id: UUID) -> Response:
        body = self.body(ReadBody)
        return self.respond(lambda: mark_read(self.actor, id, **body), MarkSerializer)

    @extend_schema(responses={(200, "text/markdown"): OpenApiTypes.BINARY})
    @action(detail=True)
    def export(self, request: Request, id: UUID) -> FileResponse:
        topic = self.get_object()
        with timezone.override(self.actor.time_zone):
            file = export(topic)
        return streamed(request._request, file, f"{file_name(topic.title)}.md", "text/markdown; charset=utf-8")

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def stop(self, request: Request, id: UUID) -> Response:
        """Stop the topic's turns, and its goal."""
        return self.respond(lambda: stopping.stop_topic(self.actor, id))

    @extend_schema(responses=QueueSerializer)
    @action(detail=True)
    def queue(self, request: Request, id: UUID) -> Response:
        """Why each queued turn of the topic has not started."""
        return self.respond(lambda: {"waits": waits_in(self.get_object(), self.actor)}, QueueSerializer)


class InTopic(ListModelMixin, Endpoint):
    @cached_property
    def topic(self) -> Topic:
        return find(Topic.objects.visible_to(self.actor), self.kwargs["topic_id"])

    def restrict(self, everything: Any) -> Any:
        return everything.filter(topic=self.topic)


class TopicMessages(InTopic):
    queryset = Message.objects.prefetch_related("attachments")
    serializer_class = MessageSerializer
    filterset_class = MessageFilter
    ordering = "-number"

    @extend_schema(request=MessageBody)
    def create(self, request: Request, topic_id: UUID) -> Response:
        body = self.body(MessageBody)
        send = partial(messages.send_message, self.actor, topic_id, **body)
        uploads.import_drafted_zips(self.actor, topic_id, body.get("attachments", []), send)
        return self.respond(send, status=201)


class TopicFiles(InTopic):
    """Every version of the topic's files, newest first."""

    queryset = Artifact.objects.all()
    serializer_class = ArtifactSerializer
    filterset_fields = ["path", "deleted"]
    parser_classes = [MultiPartParser]

    def restrict(self, everything: Any) -> Any:
        return everything.filter(tree=self.topic.tree_id)

    @extend_schema(request=UploadBody, responses={201: UploadSerializer})
    def create(self, request: Request, topic_id: UUID) -> Response:
        """A zip is also unpacked into the topic, as the baseline of any patch."""
        topic, body = self.topic, self.body(UploadBody)
        upload = uploads.checked(topic, body["file"])
        is_draft, zipped = body.get("draft"), upload.contents
        arguments = [body["file"].name, upload.blob.sha256, *(["draft"] if is_draft else [])]
        if first := self.replayed(201, arguments):
            return first
        if zipped and not is_draft:
            uploads.import_zip(self.actor, topic.id, zipped)
        store(body["file"])

        def add() -> dict[str, Any]:
            if is_draft:
                file = _as_a_version(uploads.add_draft(self.actor, topic.id, upload.path, upload.blob), self.actor)
            else:
                file = uploads.upload_file(self.actor, topic.id, upload.path, upload.blob)
            counts = {"imported": len(zipped.entries) if zipped else 0, "skipped": zipped.skipped if zipped else 0}
            return {**represent(ArtifactSerializer, file), **counts}

        return self.respond(add, UploadSerializer, status=201, arguments=arguments)


def _as_a_version(draft: DraftFile, owner: Actor) -> Artifact:
    fields = {name: getattr(draft, name) for name in ("id", "path", "sha256", "size_bytes", "created_at")}
    return Artifact(version=0, author_id=owner.id, author_name=owner.name, **fields)


class Messages(RetrieveModelMixin, Endpoint):
    queryset = Message.objects.all()
    serializer_class = MessageSerializer

    @extend_schema(request=MessageChanges)
    def partial_update(self, request: Request, id: UUID) -> Response:
        """Edit one of your own messages. Agents see the new text, but it starts no reply."""
        message, body = self.get_object(), self.body(MessageChanges)
        return self.respond(lambda: edit_message(self.actor, message.id, **body))

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete one of your own messages. It stays in the list, with no text and the outcome `deleted`."""
        delete_message(self.actor, id)
        return Response(status=204)

    @extend_schema(request=None, responses=TurnSerializer)
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: UUID) -> Response:
        """Have the agent answer again, after a reply that failed or was stopped. A repeat returns the same turn."""
        return self.respond(lambda: routing.retry_reply(self.actor, id), TurnSerializer)
