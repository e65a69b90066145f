from typing import Any, cast
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from teams.goals.forms import CriteriaFormSet, CriterionForm
from teams.goals.models import Goal
from teams.reviews import criteria as rules
from teams.reviews.criteria import PersonsDraft
from teams.reviews.models import Criterion
from teams.routines import actions
from teams.routines.forms import RoutineForm, ScheduleForm
from teams.routines.models import RUN_STATUSES, Routine, Run
from teams.routines.schedules import Schedule
from yaoyao.accounts.actions.users import issue_token
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id, find, with_ids
from yaoyao.web.links import public_link
from yaoyao.web.pages import page, posted, refusals_on, secret_to_show, show_once

PAGE_SIZE = 30


@page
def routines(request: HttpRequest, actor: Actor) -> HttpResponse:
    last = (
        Run.objects.filter(routine=OuterRef("pk"))
        .order_by("-created_at")
        .values(now=Coalesce("goal__status", "outcome"))
    )
    found = Routine.objects.visible_to(actor).select_related("team").annotate(last_status=Subquery(last[:1]))
    rows = [(one, dict(RUN_STATUSES).get(vars(one)["last_status"])) for one in found.order_by("name")]
    return render(request, "routines/routines.html", {"routines": rows})


@page
def routine(
    request: HttpRequest, actor: Actor, routine_id: UUID, template: str = "routines/routine.html"
) -> HttpResponse:
    found, user = (
        find(Routine.objects.visible_to(actor).select_related("team", "owner"), routine_id),
        cast(User, request.user),
    )
    if request.method == "POST":
        return show_once(request, issue_token(user, found.name, routine=found.id), "#trigger")
    runs = found.runs.select_related("goal").order_by("-created_at")
    context = {
        "routine": found,
        "is_mine": found.owner_id == actor.user_id,
        "criteria": rules.written(rules.parse(found.criteria), Criterion.Author.PERSON),
        "page": Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page")),
        "secret": secret_to_show(request),
        "url": public_link(request, reverse("routine-run", args=[found.id])),
        "has_token": any(not token.has_expired for token in user.tokens.filter(routine=found.id)),
        "has_channels": user.channels.exists(),
    }
    return render(request, template, context)


@page
def edit_routine(request: HttpRequest, actor: Actor, routine_id: UUID | None = None) -> HttpResponse:
    old = find(Routine.objects.visible_to(actor), routine_id) if routine_id else None
    goal = find(Goal.objects.visible_to(actor), as_id(wanted)) if (wanted := request.GET.get("goal")) else None
    terms: dict[str, Any] = actions.terms_of(goal) if goal else {}
    if old:
        actions.expect_its_owner(actor, old)
        terms = {**vars(old), "budget": old.budget, "criteria": rules.parse(old.criteria)}
    drafts: list[PersonsDraft] = terms.get("criteria", [])
    form = RoutineForm(actor, posted(request), terms, is_new=old is None)
    schedule = ScheduleForm(
        posted(request), terms.get("cron", Schedule().as_cron()), terms.get("time_zone", actor.time_zone)
    )
    initial = [{**CriterionForm.initial_for(one), "id": None} for one in drafts if not one.sign_off]
    formset = CriteriaFormSet(request.POST) if request.method == "POST" else CriteriaFormSet(initial=initial)
    if form.is_valid() and schedule.is_valid() and formset.is_valid():
        criteria = [*formset.drafts(), *(one for one in drafts if one.sign_off and "sign_off" in request.POST)]
        chosen = {**with_ids(form.terms()), **schedule.cleaned_data, "criteria": criteria}
        with refusals_on(form):
            if old:
                saved = actions.edit_routine(actor, old.id, **chosen)
            else:
                saved = actions.create_routine(actor, goal=goal.id if goal else None, **chosen)
            messages.success(request, _("The routine is saved."))
            return redirect(saved)
    context = {"routine": old, "form": form, "schedule": schedule, "formset": formset}
    context |= {"has_sign_off": any(one.sign_off for one in drafts), "had_uploads": goal and goal.uploads().exists()}
    return render(request, "routines/edit.html", context)


@page
def preview(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ScheduleForm(request.GET, "", actor.time_zone)
    return render(
        request, "routines/preview.html", {"form": form, "routine": form.is_valid() and Routine(**form.cleaned_data)}
    )
