from django.http import FileResponse, HttpRequest
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from artifacts.storage import open_blob
from yaoyao.core.errors import NotFound
from yaoyao.web.downloads import streamed


def download(request: HttpRequest, file: Artifact, *, shown_as: str = "") -> FileResponse:
    """A response with a stored file. The browser saves it, unless `shown_as` gives a media type to display it as."""
    try:
        content = open_blob(file.sha256)
    except FileNotFoundError:
        raise NotFound(_("{path} is missing from the server's storage").format(path=file.path)) from None
    # With its real content type, an agent's script or style sheet could be loaded as if it were ours.
    return streamed(request, content, file.name, shown_as or "application/octet-stream", inline=bool(shown_as))
