from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from artifacts import previews
from artifacts.documents import CANNOT_READ, Document
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from artifacts.storage import open_blob
from teams.goals.actions.erasing import may_delete
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import NotFound
from yaoyao.web.downloads import streamed
from yaoyao.web.pages import page

MAX_VERSIONS_LISTED = 30

# With no origin, scripts or network, even when it is opened in a tab of its own.
_INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'self'"


@page
def preview(request: HttpRequest, actor: Actor, artifact_id: UUID) -> HttpResponse:
    document = _open(actor, artifact_id)
    file, views = document.artifact, previews.views_of(document)
    view = request.GET["view"] if request.GET.get("view") in views else views[0]
    versions = Artifact.objects.filter(tree=file.tree_id, path=file.path, deleted=False).order_by("-version")
    try:
        shown = previews.show(document, view)
    except CANNOT_READ as refusal:
        shown = {"problem": refusal}
    context = {"file": file, "views": views, "view": view, "versions": versions[:MAX_VERSIONS_LISTED], **shown}
    others = Artifact.objects.filter(tree=file.tree_id).exclude(path=file.path)
    deleting = {"may_delete": may_delete(actor, file), "has_zips": others.filter(is_unpacked=True).exists()}
    deleting["has_patch"] = others.filter(path=PATCH_PATH).exists()
    return render(request, "files/preview.html", {**context, **deleting})


@page
def embedded(request: HttpRequest, actor: Actor, artifact_id: UUID) -> HttpResponseBase:
    """What a preview's frame or picture loads."""
    document = _open(actor, artifact_id)
    file, policy = document.artifact, _INERT
    response: HttpResponseBase
    if document.is_image:
        response = HttpResponse(*document.picture())
    elif file.suffix == ".pdf":
        response = streamed(request, open_blob(file.sha256), file.name, "application/pdf", inline=True)
        # Browsers show a PDF in a viewer with an origin of its own, which they refuse to start in a sandbox.
        policy = "frame-ancestors 'self'"
    elif file.suffix in {".htm", ".html", ".svg"}:
        media_type = "image/svg+xml" if file.suffix == ".svg" else "text/html"
        response = HttpResponse(document.text or "", f"{media_type}; charset=utf-8")
    else:
        raise NotFound
    response["Content-Security-Policy"] = policy
    response["X-Frame-Options"] = "SAMEORIGIN"
    response["X-DNS-Prefetch-Control"] = "off"
    return response


def _open(actor: Actor, artifact_id: UUID) -> Document:
    return Document(find(Artifact.objects.visible_to(actor).filter(deleted=False), artifact_id))
