"""A goal's deliveries: their claims, for people to look at, and adding one to the library."""

import re
from pathlib import Path
from uuid import UUID

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from artifacts.documents import Document
from artifacts.library import actions as library
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from artifacts.tracing import marking
from artifacts.tracing.claims import Claim, Tally
from artifacts.tracing.files import DOCUMENTS, text_of
from teams.goals.models import Goal, Verdict
from teams.reviews.claims import FileClaim, ruled_in, traced_in
from teams.reviews.models import Tracing
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict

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


def add_to_library(actor: Actor, goal_id: UUID) -> library.Added:
    """Copies the last completed delivery into a folder of its own. From a direct chat, it stays with its person."""
    goal = find(Goal.objects.visible_to(actor).select_related("topic__team"), goal_id)
    verdict = goal.verdicts.filter(status=Goal.Status.COMPLETED).last()
    if not (files := list(verdict.artifacts.all()) if verdict else []):
        raise Conflict(_("Only a completed delivery can be added to the library."))
    title = " ".join(re.sub(r"[^\w -]+", " ", goal.topic.title).split())[:60].strip()
    # Topics often share a title, so the folder has a part of the goal's id too.
    folder = f"deliveries/{goal.created_at:%Y-%m-%d} {title} ({goal.id.hex[:4]})"
    documents = [file for file in files if file.path != PATCH_PATH] or files
    return library.copy_in(actor, folder, documents, private=goal.topic.team.is_direct)
