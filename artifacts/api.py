from collections.abc import AsyncIterator
from typing import IO, Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request

from artifacts.models import Artifact
from artifacts.serializers import ArtifactSerializer
from artifacts.storage import open_blob
from yaoyao.core.errors import NotFound
from yaoyao.web.rest import Endpoint

CHUNK_BYTES = 256 * 1024


class Artifacts(RetrieveModelMixin, Endpoint):
    queryset = Artifact.objects.all()
    serializer_class = ArtifactSerializer

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A client may well ask for a file's own type, which no renderer offers.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def content(self, request: Request, id: UUID) -> FileResponse:
        artifact = self.get_object()
        if artifact.deleted:
            raise NotFound(_("This version records a deletion, so it has no content."))
        file = open_blob(artifact.sha256)
        # Under its own type, an agent's script or style sheet could be loaded as if it were ours.
        response = FileResponse(
            file, as_attachment=True, filename=artifact.name, content_type="application/octet-stream"
        )
        if isinstance(request._request, ASGIRequest):
            # Django would read a synchronous stream into memory before it sent any of it.
            response.streaming_content = _chunks(file)
        return response


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await sync_to_async(file.read)(CHUNK_BYTES):
        yield chunk
