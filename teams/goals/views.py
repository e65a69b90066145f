"""The delivery panel, and the criteria editor that stays outside it so that no update can take its draft."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runtimes.manager.panel import deployment_context
from teams.goals import graph
from teams.goals.actions.revise import revise_criteria
from teams.goals.actions.state import StaleRevision
from teams.goals.forms import CriteriaFormSet, CriterionForm
from teams.goals.models import Assignment, Goal
from teams.models import Fetch, Topic
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Refusal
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
    assignments = list(goal.assignments.select_related("agent").prefetch_related("depends_on"))
    planned = [one for one in assignments if one.status != Assignment.Status.CANCELLED or one.interrupted]
    has_open_criterion = goal.reason_code == "unchanged" or any(finding.passed is None for finding in findings)
    deliveries = goal.verdicts.filter(status=Goal.Status.COMPLETED).exclude(
        id__in=[goal.verdict_id] if goal.verdict_id else []
    )
    return {
        **context,
        "findings": findings,
        "sources": {
            fetch.urls[-1]: fetch.title for fetch in Fetch.objects.filter(turn__goal=goal).order_by("created_at")
        },
        "met": sum(bool(finding.passed) for finding in findings),
        "assignments": assignments,
        "planned": len(planned),
        "accepted": sum(one.status == Assignment.Status.ACCEPTED for one in planned),
        "graph": graph.draw([_as_task(one) for one in planned]),
        **(deployment_context(goal) if goal.is_deployed else {}),
        "earlier_deliveries": list(deliveries.prefetch_related("artifacts").reverse()),
        "may_confirm": goal.status == Goal.Status.WAITING
        and not goal.is_executing
        and bool(deliverables)
        and has_open_criterion,
    }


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
    context: dict[str, Any] = {"goal": goal, "revision": goal.revision}
    if request.method != "POST":
        context["formset"] = CriteriaFormSet(initial=[CriterionForm.initial_for(one) for one in goal.criteria])
        return render(request, "goals/editor.html", context)

    formset = context["formset"] = CriteriaFormSet(request.POST)
    given = request.POST.get("revision", "")
    context["revision"] = int(given) if given.isdecimal() else 0
    if formset.is_valid():
        drafts = [form.cleaned_data["draft"] for form in formset if form.cleaned_data.get("draft")]
        try:
            revise_criteria(actor, goal.id, drafts, expected_revision=context["revision"])
        except StaleRevision:
            # The person now sees the newer criteria beside their draft, so a second Save replaces them knowingly.
            goal.refresh_from_db()
            context.update(is_stale=True, revision=goal.revision)
        except Refusal as refusal:
            context["refusal"] = refusal
        else:
            return HttpResponse()
    return render(request, "goals/editor.html", context)
