from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from artifacts.documents import Document
from artifacts.models import Artifact
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.web.pages import page

PREVIEW_CHARS = 100_000
MAX_VERSIONS_LISTED = 30


@page
def preview(request: HttpRequest, actor: Actor, artifact_id: UUID) -> HttpResponse:
    artifact = find(Artifact.objects.visible_to(actor).filter(deleted=False), artifact_id)
    text = Document(artifact).text
    versions = Artifact.objects.filter(tree=artifact.tree_id, path=artifact.path, deleted=False).order_by("-version")
    context = {
        "file": artifact,
        "text": text and text[:PREVIEW_CHARS],
        "is_cut": len(text or "") > PREVIEW_CHARS,
        "is_markdown": artifact.suffix in {".md", ".markdown"},
        "versions": versions[:MAX_VERSIONS_LISTED],
    }
    return render(request, "files/preview.html", context)
