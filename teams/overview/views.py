from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact
from teams.goals.api import GoalFilter
from teams.goals.models import Goal
from teams.models import Team, Topic
from teams.overview import search as searching
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id
from yaoyao.core.errors import Invalid
from yaoyao.core.search_terms import holding
from yaoyao.core.text import fold
from yaoyao.core.throttling import count_request
from yaoyao.web.pages import page

GOALS_PER_PAGE = 50
BEST_MATCHES = 10
PALETTE_ROWS = 6
COMMANDS = {
    "inbox": _("Needs you"),
    "goals": _("Goals"),
    "routines": _("Routines"),
    "new-routine": _("New routine"),
    "library": _("Library"),
    "standards": _("Standards"),
    "memories": _("Memories"),
    "check": _("Check figures"),
    "new-team": _("New team"),
    "agents": _("Agents"),
    "people": _("People"),
    "profiles": _("Models"),
    "usage": _("Usage"),
    "notifications": _("Notifications"),
    "account": _("Account"),
}


@page
def inbox(request: HttpRequest, actor: Actor, template: str = "overview/inbox.html") -> HttpResponse:
    return render(request, template)


@page
def goals(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = request.GET.copy()
    for name in [name for name, value in chosen.items() if not value]:
        del chosen[name]
    found = GoalFilter(chosen, Goal.objects.visible_to(actor).select_related("topic__team").order_by("-created_at"))
    context = {
        "goals": Paginator(found.qs, GOALS_PER_PAGE).get_page(chosen.get("page")),
        "statuses": Goal.Status.choices,
        "modes": Goal.Mode.choices,
        "is_filtered": bool(chosen),
    }
    return render(request, "overview/goals.html", context)


@page
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    query, kind, before = request.GET.get("q", "").strip(), request.GET.get("kind", ""), None
    with suppress(ValueError, OverflowError):
        before = datetime.fromisoformat(request.GET.get("before", "")).astimezone(timezone.get_default_timezone())
    count_request(request, actor.user_id)
    context: dict[str, object]
    try:
        wanted = searching.Search.by(actor, query, [one for one in searching.KINDS if one == kind] or searching.KINDS)
        best = [] if before else wanted.best(BEST_MATCHES)
        hits, more = wanted.newest(before=before)
        others = [hit for hit in hits if all(hit.subject != one.subject for one in best)]
        context = {"best": best, "hits": others, "more": more and more.isoformat()}
        context["named"] = [] if kind or before else searching.topics_named(actor, query)
        context["is_partial"] = query and wanted.is_partial
    except Invalid as refusal:
        context = {"refusal": refusal}
    return render(request, "overview/search.html", {"query": query, "kind": kind, **context})


@page
def palette(request: HttpRequest, actor: Actor) -> HttpResponse:
    """What Ctrl+K offers for the words typed so far."""
    query = request.GET.get("q", "").strip()[:100]
    words = " ".join(query.replace('"', " ").split()[:5])
    topics = Topic.objects.visible_to(actor).filter(archived=False).select_related("team")
    files = Artifact.objects.visible_to(actor).newest().select_related("tree") if words else Artifact.objects.none()
    if words:
        topics, files = topics.filter(holding(words, "title")), files.filter(holding(words, "path"))
    context = {
        "query": query,
        "topics": topics.order_by("-created_at")[:PALETTE_ROWS],
        "files": files.order_by("-created_at")[:PALETTE_ROWS],
        "commands": [(label, name) for name, label in COMMANDS.items() if fold(words) in fold(str(label))],
        "chat": Team.objects.visible_to(actor)
        .filter(id=as_id(request.GET.get("team", "")) or UUID(int=0), archived=False)
        .first()
        if fold(words) in fold(str(_("New topic")))
        else None,
    }
    return render(request, "overview/palette.html", context)
