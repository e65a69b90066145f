from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.skills import actions, bundles, manifest
from artifacts.skills.bundles import Bundle
from artifacts.skills.models import Skill
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.punctuation import listed
from yaoyao.web.forms import MergingForm
from yaoyao.web.pages import page, posted, refusals_on

EXAMPLE = gettext_lazy(
    "---\nname: weekly-report\ndescription: Writes our weekly report. Use it when asked for the week's figures.\n"
    "---\n\n1. Begin with the three numbers that changed most.\n2. Keep it to one page.\n"
)


class ImportForm(forms.Form):
    file = forms.FileField(
        label=gettext_lazy("Import skills"),
        help_text=gettext_lazy(
            "A zip of one or more skills' folders, or a SKILL.md. It replaces any of the same name."
        ),
        widget=forms.FileInput({"accept": ".zip,.skill,.md"}),
    )


class SkillForm(MergingForm, forms.Form):
    text = forms.CharField(
        label=manifest.FILE_NAME,
        help_text=gettext_lazy(
            "An agent always sees the name and the description. It reads the rest when it needs to."
        ),
        widget=forms.Textarea({"rows": 16, "class": "source", "spellcheck": "false"}),
    )
    agents = forms.ModelMultipleChoiceField(
        Agent.objects.none(),
        label=gettext_lazy("Agents that may use it"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, actor: Actor, data: Any, skill: Skill | None) -> None:
        agents = Agent.objects.visible_to(actor).filter(archived=False)
        users = [agent.id for agent in agents if skill and skill.name in agent.skills]
        super().__init__(data, initial={"text": skill.text if skill else str(EXAMPLE), "agents": users})
        self.fields["agents"].queryset = agents  # type: ignore[attr-defined]


@page
def skills(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            added = actions.add_skills(actor, bundles.unpack(form.cleaned_data["file"]), may_replace=True)
            messages.success(
                request, _("Imported: {names}. Now choose who uses it.").format(names=listed(map(str, added)))
            )
            return redirect("skill", added[0].id) if len(added) == 1 else redirect("skills")
    agents = list(Agent.objects.visible_to(actor).filter(archived=False))
    available = Skill.objects.defer("text").available_in(actor.workspace_id)
    rows = [(skill, listed(agent.name for agent in agents if skill.name in agent.skills)) for skill in available]
    return render(request, "knowledge/skills.html", {"form": form, "skills": rows})


@page
def edit_skill(request: HttpRequest, actor: Actor, skill_id: UUID | None = None) -> HttpResponse:
    skill = actions.find_skill(actor, skill_id) if skill_id else None
    form = SkillForm(actor, posted(request), skill)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            bundle = Bundle(manifest.parse(form.cleaned_data["text"]))
            if skill is None:
                actions.add_skills(actor, [bundle])
            elif "text" in form.changes:
                actions.edit_skill(actor, skill.id, bundle)
            actions.give_skill(actor, bundle.manifest.name, [agent.id for agent in form.cleaned_data["agents"]])
            messages.success(request, _("{name} is saved.").format(name=bundle.manifest.name))
            return redirect("skills")
    return render(request, "knowledge/skill.html", {"form": form, "skill": skill})
