"""The delivery panel and the criteria editor. The editor is outside the panel so that updates cannot erase a draft."""

import json
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from artifacts.formats import patches
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from artifacts.tracing.claims import Tally
from teams.goals import follow_ups, graph
from teams.goals.actions.approve import awaits_a_person, obstacle_to_approval
from teams.goals.actions.revise import revise_criteria
from teams.goals.actions.state import StaleRevision
from teams.goals.deliveries import claims_of
from teams.goals.forms import CriteriaFormSet, CriterionForm
from teams.goals.models import Assignment, Goal
from teams.knowledge.models import Standard
from teams.knowledge.scope import sources_read_in
from teams.models import Fetch, Topic
from teams.reviews import criteria as rules
from teams.reviews.criteria import PersonsDraft, as_draft
from teams.reviews.models import Criterion
from teams.routines.models import Routine
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.strict_models import decoded
from yaoyao.web.pages import page

MAX_FILES_LISTED = 100


def panel_context(topic: Topic) -> dict[str, Any]:
    goal = Goal.objects.filter(topic=topic).select_related("verdict").first()
    deliverables = goal.deliverables if goal else []
    others = topic.tree.artifacts.newest().exclude(id__in=[file.id for file in deliverables])
    newest = list(others.order_by("-created_at")[:MAX_FILES_LISTED])
    context = {
        "goal": goal,
        "deliverables": deliverables,
        "other_files": sorted(newest, key=lambda file: file.path),
        "other_count": others.count() if len(newest) == MAX_FILES_LISTED else len(newest),
    }
    if goal is None:
        return {**context, "tasks": Goal.objects.filter(origin=topic).select_related("topic").order_by("-created_at")}
    findings = goal.findings
    assignments = list(goal.assignments.select_related("agent").prefetch_related("depends_on", "criterion_set"))
    planned = [one for one in assignments if one.status != Assignment.Status.CANCELLED or one.interrupted]
    may_approve = awaits_a_person(goal) and not obstacle_to_approval(goal)
    deliveries = goal.verdicts.filter(status=Goal.Status.COMPLETED).exclude(
        id__in=[goal.verdict_id] if goal.verdict_id else []
    )
    return {
        **context,
        "findings": findings,
        "sources": _pages(goal),
        "tallies": _tallies(goal),
        "met": sum(bool(finding.passed) for finding in findings if finding.applies),
        "applicable": sum(finding.applies for finding in findings),
        **_about_standards(goal),
        "readings": sources_read_in(topic.id),
        "assignments": assignments,
        "planned": len(planned),
        "accepted": sum(one.status == Assignment.Status.ACCEPTED for one in planned),
        "graph": graph.draw([_as_task(one) for one in planned]),
        **goal.strategy.panel_context(goal),
        "earlier_deliveries": [
            (one, goal.request_before(one.created_at)) for one in deliveries.prefetch_related("artifacts").reverse()
        ],
        "may_approve": may_approve,
        "newer_versions": goal.newer_versions(deliverables) if may_approve else [],
        "may_request_changes": bool(deliverables and goal.execution_ended_at) and not topic.team.archived,
        "routine": Routine.objects.filter(runs__goal=goal).first(),
        "review": goal.reviews.last(),
        "has_patch": any(file.path == PATCH_PATH for file in deliverables),
        "has_follow_up": bool(follow_ups.changes_since_last_delivery(goal)),
        "apply_command": patches.apply_command(PATCH_PATH),
        "follow_up_command": patches.apply_command(follow_ups.FOLLOW_UP_PATH),
    }


def _about_standards(goal: Goal) -> dict[str, Any]:
    """The last change that a person asked for, to offer as a standard, and whether it is one already."""
    changes = [one for one in goal.criteria if one.kind == Criterion.Kind.REQUEST and one.text != goal.request]
    if goal.generation == 1 or not changes or len(text := changes[-1].text) > limits.max_standard_chars:
        return {}
    team = goal.topic.team
    return {
        "change": text,
        "change_is_a_standard": Standard.objects.of_team(team).filter(text=text).exists(),
        "for_the_team": json.dumps({"text": text, "team": str(team.id)}),
        "for_the_workspace": None if team.is_direct else json.dumps({"text": text}),
    }


def _pages(goal: Goal) -> list[Fetch]:
    """The goal's fetched pages. The server's own copy of a page replaces a runtime's report of having read it."""
    fetches = list(Fetch.objects.filter(turn__goal=goal).order_by("created_at"))
    opened = {url for fetch in fetches if fetch.sha256 for url in fetch.urls}
    return list({one.urls[-1]: one for one in fetches if one.sha256 or one.urls[-1] not in opened}.values())


def _tallies(goal: Goal) -> list[tuple[Artifact, Tally]]:
    claims = claims_of(goal.verdict)
    own = ((file, [one.claim for one in claims if one.path == file.path]) for file in goal.deliverables if claims)
    return [(file, Tally.of(found)) for file, found in own if found]


def _as_task(work: Assignment) -> graph.Task:
    earlier = work.depends_on.all()
    return graph.Task(
        key=work.id,
        title=work.title,
        agent=work.agent.name,
        state=work.status,
        label=work.get_status_display() + (f" · ↻ {work.attempts - 1}" if work.attempts > 1 else ""),
        depends_on=[other.id for other in earlier],
        handed_from=[other.id for other in earlier if work.attempts and other.agent_id != work.agent_id],
    )


@page
def panel(request: HttpRequest, actor: Actor, topic_id: UUID) -> HttpResponse:
    return render(request, "goals/panel.html", panel_context(find(Topic.objects.visible_to(actor), topic_id)))


@page
def edit_criteria(request: HttpRequest, actor: Actor, goal_id: UUID) -> HttpResponse:
    goal = find(Goal.objects.visible_to(actor), goal_id)
    context: dict[str, Any] = {"goal": goal, "revision": goal.revision, "action": request.path}
    if request.method != "POST":
        context["formset"] = CriteriaFormSet(
            initial=[CriterionForm.initial_for(as_draft(one)) for one in goal.criteria if not one.standard_id]
        )
        return render(request, "goals/editor.html", context)

    formset = context["formset"] = CriteriaFormSet(request.POST)
    given = request.POST.get("revision", "")
    context["revision"] = int(given) if given.isdecimal() and len(given) < 10 else 0
    if formset.is_valid():
        try:
            revise_criteria(actor, goal.id, _still_known(formset.drafts(), goal), expected_revision=context["revision"])
        except StaleRevision:
            # The person now sees the newer criteria beside their draft, so a second Save replaces them knowingly.
            goal.refresh_from_db()
            context.update(is_stale=True, revision=goal.revision)
        except Refusal as refusal:
            context["refusal"] = refusal
        else:
            return HttpResponse()
    return render(request, "goals/editor.html", context)


@require_POST
@page
def draft_criteria(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The criteria editor before a goal starts. Nothing is stored: the composer keeps the result and submits it."""
    if "criteria" in request.POST:
        drafts = rules.parse(decoded(request.POST["criteria"] or "[]"))
        formset = CriteriaFormSet(initial=[CriterionForm.initial_for(draft) for draft in drafts])
    elif (formset := CriteriaFormSet(request.POST)).is_valid():
        saved = [draft.as_json() for draft in formset.drafts()]
        return render(request, "goals/drafted.html", {"criteria": json.dumps(saved) if saved else ""})
    return render(request, "goals/editor.html", {"formset": formset, "action": request.path})


def _still_known(drafts: list[PersonsDraft], goal: Goal) -> list[PersonsDraft]:
    """A criterion that someone else removed while the editor was open is saved as a new one."""
    known = {criterion.id for criterion in goal.criteria}
    return [draft if draft.id in known else draft.model_copy(update={"id": None}) for draft in drafts]
