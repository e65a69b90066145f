"""The pages of instructions, standards and memories."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from teams.goals.forms import CriterionForm
from teams.knowledge.actions.instructions import save_instructions
from teams.knowledge.actions.memories import add_memory, edit_memory
from teams.knowledge.actions.standards import add_standard, edit_standard
from teams.knowledge.models import Memory, Standard
from teams.models import Team
from teams.reviews.criteria import PersonsDraft
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, reread, with_ids
from yaoyao.core.errors import Invalid
from yaoyao.core.search_terms import holding
from yaoyao.web.forms import MergingForm
from yaoyao.web.pages import page, posted, refusals_on

MEMORIES_PER_PAGE = 50


class InstructionsForm(MergingForm, forms.Form):
    text = forms.CharField(
        label=gettext_lazy("How this workspace works"),
        required=False,
        widget=forms.Textarea(
            {"rows": 12, "placeholder": gettext_lazy("We sell heat pumps in Ireland. Use euros and British spelling.")}
        ),
    )


class TeamField(forms.ModelChoiceField):
    def __init__(self, actor: Actor) -> None:
        teams = Team.objects.visible_to(actor).select_related("lead").order_by("archived", "private_to", "name")
        super().__init__(teams, label=_("For"), required=False, empty_label=_("The whole workspace"))

    def label_from_instance(self, team: Any) -> str:
        return _("Only me, with {name}").format(name=team.lead.name) if team.is_direct else str(team.name)


class MemoryForm(MergingForm, forms.Form):
    text = forms.CharField(label=gettext_lazy("What to remember"), widget=forms.Textarea({"rows": 2}))

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["team"] = TeamField(actor)


class AudienceForm(forms.Form):
    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["team"] = TeamField(actor)


@page
def instructions(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = InstructionsForm(posted(request), initial={"text": reread(Workspace, actor.workspace_id).instructions})
    if form.is_valid():
        with refusals_on(form):
            save_instructions(actor, form.cleaned_data["text"])
            messages.success(request, _("The instructions are saved."))
            return redirect("instructions")
    return render(request, "knowledge/instructions.html", {"form": form})


@page
def standards(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = Standard.objects.visible_to(actor).select_related("team__lead")
    return render(request, "knowledge/standards.html", {"standards": found})


@page
def standard(request: HttpRequest, actor: Actor, standard_id: UUID | None = None) -> HttpResponse:
    old = find(Standard.objects.visible_to(actor), standard_id) if standard_id else None
    shown = old and PersonsDraft(text=old.text, check=None if old.check_is_from_text else old.rule)
    initial = (
        {"text": shown.text, **CriterionForm.fields_of(shown.check)} if shown else {"text": request.GET.get("text")}
    )
    form = CriterionForm(posted(request), initial=initial)
    audience = AudienceForm(actor, posted(request), initial={"team": old and old.team_id})
    if form.is_valid() and audience.is_valid():
        with refusals_on(form), transaction.atomic():
            _save_standard(actor, old, form.cleaned_data.get("drafts", []), **with_ids(audience.cleaned_data))
            messages.success(request, _("The standard is saved."))
            return redirect("standards")
    return render(request, "knowledge/standard.html", {"form": form, "audience": audience, "standard": old})


def _save_standard(actor: Actor, old: Standard | None, drafts: list[PersonsDraft], team: UUID | None) -> None:
    """A form that both requires and forbids something gives two drafts, and so two standards."""
    if not drafts:
        raise Invalid(_("Write a sentence, or give a check."), field="text")
    if old:
        first, *drafts = drafts
        edit_standard(actor, old.id, text=first.text, check=first.check, check_is_from_text=not first.check, team=team)
    for draft in drafts:
        add_standard(actor, text=draft.text, team=team, **({"check": draft.check} if draft.check else {}))


@page
def memories(request: HttpRequest, actor: Actor, template: str = "knowledge/memories.html") -> HttpResponse:
    form, query = MemoryForm(actor, posted(request)), request.GET.get("q", "").strip()
    if form.is_valid():
        with refusals_on(form):
            add_memory(actor, **with_ids(form.cleaned_data))
            return redirect("memories")
    found = Memory.objects.visible_to(actor).filter(holding(query, "text"))
    found = found.select_related("team__lead", "card__topic", "origin", "replaces").order_by("-status", "-created_at")
    shown = Paginator(found, MEMORIES_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, template, {"form": form, "page": shown, "query": query})


@page
def memory(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    old = find(Memory.objects.visible_to(actor), memory_id)
    form = MemoryForm(actor, posted(request), initial={"text": old.text, "team": old.team_id})
    if form.is_valid():
        with refusals_on(form):
            edit_memory(actor, old.id, **with_ids(form.changes))
            return redirect("memories")
    return render(request, "knowledge/memory.html", {"form": form})
