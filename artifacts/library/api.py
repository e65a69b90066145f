from typing import Any
from uuid import UUID

import django_filters as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts.library import actions
from artifacts.library.models import LibraryFile, LibraryQuerySet
from artifacts.library.serializers import LibraryFileSerializer
from artifacts.storage import Blob
from teams.deletion.library import delete_library_file, delete_library_folder
from teams.goals.deliveries import add_to_library
from yaoyao.core.db import represent
from yaoyao.core.text import storable
from yaoyao.web.rest import Body, Endpoint


class LibraryUploadBody(Body):
    file = serializers.FileField(allow_empty_file=True)
    folder = serializers.CharField(required=False, allow_blank=True, help_text="Such as policies/2027.")
    private = serializers.BooleanField(required=False, help_text="For you and your direct chats only.")


class DeliveryBody(Body):
    goal = serializers.UUIDField()


class LibraryAdditionSerializer(LibraryFileSerializer):
    """The file that was added, or the first of several."""

    is_private = serializers.BooleanField()  # type: ignore[assignment]
    imported = serializers.IntegerField(help_text="How many files were given, and are now in the library.")
    skipped = serializers.IntegerField(help_text="How many of a zip's files were hidden, empty, or links.")

    class Meta(LibraryFileSerializer.Meta):
        fields = [*LibraryFileSerializer.Meta.fields, "imported", "skipped"]


class LibraryFilter(filters.FilterSet):
    path = filters.CharFilter()
    folder = filters.CharFilter(method="in_folder")

    def in_folder(self, files: LibraryQuerySet, name: str, folder: str) -> LibraryQuerySet:
        return files.in_folder(folder)


class LibraryFiles(ListModelMixin, RetrieveModelMixin, Endpoint):
    """The newest version of each file. `artifacts/{id}` has the content and the text."""

    queryset = LibraryFile.objects.select_related("tree")
    serializer_class = LibraryFileSerializer
    filterset_class = LibraryFilter
    parser_classes = [MultiPartParser]

    def restrict(self, everything: Any) -> Any:
        visible = everything.seen_by(self.actor.workspace_id, self.actor.user_id)
        return visible.newest() if self.action == "list" else visible

    @extend_schema(request=LibraryUploadBody, responses={201: LibraryAdditionSerializer})
    def create(self, request: Request) -> Response:
        """Add a file, or the files of a zip. A file at a path that is taken becomes its next version."""
        body = self.body(LibraryUploadBody)
        arguments = {**body, "file": [body["file"].name, Blob.of(body["file"]).sha256]}
        if first := self.replayed(201, arguments):
            return first
        added = actions.upload(self.actor, **body)
        return self.respond(lambda: _summary(added), LibraryAdditionSerializer, status=201, arguments=arguments)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete every version of this file, for good."""
        delete_library_file(self.actor, id)
        return Response(status=204)


class Library(Endpoint):
    serializer_class = LibraryAdditionSerializer

    @extend_schema(request=DeliveryBody, responses={201: LibraryAdditionSerializer})
    def add_delivery(self, request: Request) -> Response:
        """Add the files of a goal's last completed delivery. Those of a direct chat stay private."""
        body = self.body(DeliveryBody)
        return self.respond(lambda: _summary(add_to_library(self.actor, body["goal"])), status=201)

    @extend_schema(parameters=[OpenApiParameter("path", str, required=True)], responses={204: None})
    def delete_folder(self, request: Request) -> Response:
        """Delete all the files in a folder, for good."""
        delete_library_folder(self.actor, storable(request.query_params.get("path", "")))
        return Response(status=204)


def _summary(added: actions.Added) -> dict[str, Any]:
    return {**represent(LibraryFileSerializer, added.files[0]), "imported": len(added.files), "skipped": added.skipped}
