from io import BytesIO
from uuid import UUID

from django.http import FileResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from artifacts import templates
from artifacts.documents import Document
from artifacts.downloads import download
from artifacts.library.models import LibraryFile
from artifacts.models import Artifact, OfficeTemplate
from artifacts.serializers import ArtifactSerializer, OfficeTemplateSerializer
from artifacts.tracing import checking
from artifacts.tracing.serializers import TraceSerializer
from runtimes.loop.erasing import erase_steps
from teams.chat.actions.uploads import discard_draft
from teams.deletion.files import delete_file
from teams.deletion.library import delete_library_file
from yaoyao.core.db import represent
from yaoyao.core.errors import NotFound
from yaoyao.core.limits import limits
from yaoyao.web.rest import Body, Endpoint


class TextSerializer(serializers.Serializer):
    text = serializers.CharField()
    is_cut = serializers.BooleanField()


class Artifacts(RetrieveModelMixin, Endpoint):
    queryset = Artifact.objects.all()
    serializer_class = ArtifactSerializer

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def content(self, request: Request, id: UUID) -> FileResponse:
        return download(request._request, self._with_content())

    @extend_schema(
        responses=TextSerializer, parameters=[OpenApiParameter("encoding", str, description="Of a plain text.")]
    )
    @action(detail=True)
    def text(self, request: Request, id: UUID) -> Response:
        """The opening of the file as agents read it: Markdown for docx, the pages' text for a PDF, and so on."""
        most = limits.max_requirements_bytes
        text = Document(self._with_content(), request.query_params.get("encoding", "")).read(most + 1)
        return Response({"text": text[:most], "is_cut": len(text) > most})

    @extend_schema(
        parameters=[OpenApiParameter("draft", bool, description="Leave the file alone if it has been sent.")]
    )
    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete a draft of yours, or every version of this file, for good."""
        if request.query_params.get("draft") != "true" and LibraryFile.objects.filter(id=id).exists():
            delete_library_file(self.actor, id)
        elif not discard_draft(self.actor, id) and request.query_params.get("draft") != "true":
            delete_file(self.actor, id, erase_steps)
        return Response(status=204)

    def _with_content(self) -> Artifact:
        artifact: Artifact = self.get_object()
        if artifact.deleted:
            raise NotFound(_("This version records a deletion, so it has no content."))
        return artifact


class OfficeTemplateBody(Body):
    file = serializers.FileField()


class Templates(ListModelMixin, Endpoint):
    """The look of the Word documents and slides that this workspace's agents write."""

    queryset = OfficeTemplate.objects.all()
    serializer_class = OfficeTemplateSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(request=OfficeTemplateBody)
    def create(self, request: Request) -> Response:
        """Upload a docx, dotx, pptx or potx, as the workspace's owner. It replaces the one of its kind."""
        template = templates.save(self.actor, self.body(OfficeTemplateBody)["file"])
        return Response(represent(OfficeTemplateSerializer, template), status=201)

    def destroy(self, request: Request, id: UUID) -> Response:
        templates.remove(self.actor, id)
        return Response(status=204)


class SourceBody(Body):
    name = serializers.CharField(max_length=2000, help_text="Its suffix gives the format. It may be a page's address.")
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)


class TraceBody(Body):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False, help_text="Markdown or plain text.")
    sources = SourceBody(many=True)
    calculations = serializers.ListField(child=serializers.CharField(), required=False, max_length=1000)


class Traces(Endpoint):
    serializer_class = TraceSerializer

    @extend_schema(request=TraceBody)
    def trace(self, request: Request) -> Response:
        """Trace a text's figures and quotations to these sources. No model is asked, and nothing is stored."""
        body = self.body(TraceBody)
        sources = [(one["name"], BytesIO(one["text"].encode())) for one in body["sources"]]
        found = checking.check_files(body["text"], sources, body.get("calculations", []))
        return Response(represent(TraceSerializer, found))
