"""The claims in a goal's deliveries, for people to look at."""

from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from artifacts.documents import Document
from artifacts.models import Artifact
from artifacts.tracing import marking
from artifacts.tracing.claims import Claim, Tally
from artifacts.tracing.files import DOCUMENTS, text_of
from teams.goals.models import Verdict
from teams.reviews.claims import FileClaim, ruled_in, traced_in
from teams.reviews.models import Tracing

STYLES = ("css/base.css", "css/evidence.css")


def claims_of(verdict: Verdict | None) -> list[FileClaim]:
    """The verdict's claims, as they stood when the verdict was given."""
    return ruled_in(verdict.goal_id, verdict.tracing_id, verdict.artifacts.all(), verdict.created_at) if verdict else []


def claims_in(file: Artifact) -> list[Claim]:
    """The file's claims in the last verdict on this version. If it was sent back, the claims that the tracer found."""
    if file.turn_id is None or file.suffix not in DOCUMENTS:
        return []
    if verdict := Verdict.objects.filter(goal__topic=file.tree_id, artifacts=file).last():
        return [one.claim for one in ruled_in(verdict.goal_id, verdict.tracing_id, [file], verdict.created_at)]
    tracings = Tracing.objects.filter(goal__topic=file.tree_id, created_at__gt=file.created_at).order_by("created_at")
    return [one.claim for one in traced_in(tracings.values_list("id", flat=True).first(), [file])]


def evidence_page(verdict: Verdict) -> str | None:
    """A standalone page of evidence that needs no server or script.

    It holds only the source passages that were used.
    """
    if not (claims := claims_of(verdict)):
        return None
    documents = []
    for place, file in enumerate(verdict.artifacts.all()):
        if own := [one.claim for one in claims if one.path == file.path]:
            documents.append(marking.marked(file.path, text_of(Document(file)), own, prefix=f"claim-{place}"))
    styles = "".join(Path(str(finders.find(name))).read_text(encoding="utf-8") for name in STYLES)
    context = {
        "title": verdict.goal.topic.title,
        "judged_at": verdict.created_at,
        "documents": documents,
        "tally": Tally.of(one.claim for one in claims),
        "styles": mark_safe(styles),
    }
    return render_to_string("evidence/standalone.html", context)
