from uuid import UUID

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
from yaoyao.web.downloads import streamed
from yaoyao.web.rest import Endpoint


class Artifacts(RetrieveModelMixin, Endpoint):
    queryset = Artifact.objects.all()
    serializer_class = ArtifactSerializer

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def content(self, request: Request, id: UUID) -> FileResponse:
        artifact = self.get_object()
        if artifact.deleted:
            raise NotFound(_("This version records a deletion, so it has no content."))
        # Under its own type, an agent's script or style sheet could be loaded as if it were ours.
        return streamed(request._request, open_blob(artifact.sha256), artifact.name, "application/octet-stream")
