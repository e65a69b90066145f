from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy

from artifacts import previews, templates
from artifacts.documents import Document
from artifacts.downloads import download
from artifacts.formats import CANNOT_READ
from artifacts.formats.text import BINARY_SUFFIXES
from artifacts.models import Artifact, OfficeTemplate
from artifacts.paths import PATCH_PATH
from artifacts.tracing import checking, marking
from teams.deletion.files import may_delete
from teams.goals import deliveries
from yaoyao.core import encodings
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import NotFound
from yaoyao.web.pages import page, posted, refusals_on

MAX_VERSIONS_LISTED = 30

# This policy gives a file no origin, scripts or network, even when it is opened in its own tab.
_INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'self'"


@page
def preview(request: HttpRequest, actor: Actor, artifact_id: UUID) -> HttpResponse:
    document = _open(actor, artifact_id)
    document.encoding = request.GET["encoding"] if request.GET.get("encoding") in encodings.CHOICES else ""
    file, views = document.artifact, previews.views_of(document)
    usual_view, claims = views[0], [] if document.encoding else deliveries.claims_in(file)
    views = ["evidence"] * bool(claims) + views
    view = request.GET["view"] if request.GET.get("view") in views else views[0]
    versions = Artifact.objects.filter(tree=file.tree_id, path=file.path, deleted=False).order_by("-version")
    try:
        shown = previews.evidence(document, claims) if view == "evidence" else previews.show(document, view)
    except CANNOT_READ as refusal:
        shown = {"problem": refusal}
    context = {"file": file, "views": views, "view": view, "versions": versions[:MAX_VERSIONS_LISTED], **shown}
    context["usual_view"] = usual_view
    if file.suffix not in BINARY_SUFFIXES and (document.encoding or shown.get("notes")):
        context |= {"encodings": encodings.CHOICES, "encoding": document.encoding}
    others = Artifact.objects.filter(tree=file.tree_id).exclude(path=file.path)
    deleting = {"may_delete": may_delete(actor, file), "has_zips": others.filter(is_unpacked=True).exists()}
    deleting["has_patch"] = others.filter(path=PATCH_PATH).exists()
    return render(request, "files/preview.html", {**context, **deleting})


@page
def embedded(request: HttpRequest, actor: Actor, artifact_id: UUID) -> HttpResponseBase:
    """Serves the content that a preview's frame or image loads."""
    document = _open(actor, artifact_id)
    file, policy = document.artifact, _INERT
    response: HttpResponseBase
    if document.is_image:
        response = HttpResponse(*document.picture())
    elif (number := request.GET.get("picture", "")).isdecimal():
        picture = document.page_picture(int(number[:6]))
        response = HttpResponse(picture, "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg")
    elif file.suffix == ".pdf":
        response = download(request, file, shown_as="application/pdf")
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


class TemplateForm(forms.Form):
    file = forms.FileField(
        label=gettext_lazy("A .docx, .dotx, .pptx or .potx file"),
        widget=forms.FileInput({"accept": ".docx,.dotx,.pptx,.potx"}),
    )


@page
def office_templates(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TemplateForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            templates.save(actor, form.cleaned_data["file"])
            return redirect("templates")
    own = {template.kind: template for template in OfficeTemplate.objects.visible_to(actor)}
    kinds = [(label, own.get(kind)) for kind, label in OfficeTemplate.Kind.choices]
    return render(request, "files/templates.html", {"form": form, "kinds": kinds})


class SeveralFiles(forms.FileField):
    class Input(forms.FileInput):
        allow_multiple_selected = True

    widget = Input

    def clean(self, data: Any, initial: Any = None) -> Any:
        return [forms.FileField.clean(self, file) for file in data or [None]]


class CheckForm(forms.Form):
    document = forms.FileField(
        label=gettext_lazy("The document"),
        help_text=gettext_lazy("Drop it here. Word, PDF, PowerPoint, Excel, Markdown or plain text."),
    )
    sources = SeveralFiles(
        label=gettext_lazy("Its sources"),
        help_text=gettext_lazy(
            "Drop them here, all at once. Save a cited web page under the name at the end of its address."
        ),
        allow_empty_file=True,
    )
    calculations = forms.CharField(
        label=gettext_lazy("Calculations"),
        help_text=gettext_lazy(
            "Optional, one a line. A figure that was worked out needs its arithmetic: (120 - 95) / 95"
        ),
        widget=forms.Textarea({"rows": 2}),
        required=False,
    )


@page
def check(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = CheckForm(posted(request), request.FILES or None)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with refusals_on(form):
            document, sources = form.cleaned_data["document"], form.cleaned_data["sources"]
            calculations = list(filter(str.strip, form.cleaned_data["calculations"].splitlines()))
            found = checking.check_files(
                (document.name, document), [(file.name, file) for file in sources], calculations
            )
            context = {"marked": marking.marked(found.path, found.text, found.claims), "notes": found.notes}
    return render(request, "evidence/check.html", context)


def _open(actor: Actor, artifact_id: UUID) -> Document:
    return Document(find(Artifact.objects.visible_to(actor).filter(deleted=False), artifact_id))
