from uuid import UUID

from django.core.files.base import ContentFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import get_language
from django.views.decorators.http import require_POST

from artifacts.storage import store
from teams.composition.roles import ROLES, technologies_in
from teams.composition.vocabulary import ENTERPRISE
from teams.staffing import actions, evidence
from teams.staffing.forms import PatternForm, RequirementsForm, StaffingForm
from teams.staffing.models import Pattern
from teams.staffing.proposals import KIND_LABELS, propose, usable_agents
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.limits import limits
from yaoyao.web.pages import page, posted, refusals_on


@page
def from_requirements(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Form a team in two steps.

    The server keeps no draft: the second step resends the text, which is classified again.
    """
    given = RequirementsForm(posted(request), request.FILES or None)
    if not given.is_valid() or "edit" in request.POST:
        return render(request, "staffing/requirements.html", {"form": given})

    proposal = propose(actor, given.cleaned_data["text"], kind=given.cleaned_data["kind"] or None)
    actions.audit_override(actor, proposal)
    form = StaffingForm(proposal, usable_agents(actor), request.POST if "create" in request.POST else None)
    if form.is_valid():
        with refusals_on(form):
            team = actions.form_team(actor, proposal, store(ContentFile(proposal.text.encode())), **form.chosen())
            return redirect("team", team.id)
    score = proposal.suggestion.classification
    context = {
        "form": form,
        "proposal": proposal,
        "score": score,
        "is_required_tier": any(hit["dimension"] in ENTERPRISE for hit in score["hits"]),
        "groups": evidence.by_group(score),
        "pieces": evidence.highlighted(proposal.text, score),
        "kinds": KIND_LABELS,
        "max_members": limits.max_team_agents,
    }
    return render(request, "staffing/proposal.html", context)


@page
def patterns(request: HttpRequest, actor: Actor, pattern_id: UUID | None = None) -> HttpResponse:
    stored = Pattern.objects.visible_to(actor)
    form = PatternForm(posted(request), instance=find(stored, pattern_id) if pattern_id else None)
    if form.is_valid():
        with refusals_on(form):
            actions.save_pattern(actor, pattern_id, **(form.changes if pattern_id else form.cleaned_data))
            return redirect("patterns")
    listed = [(pattern, _roles_added_by(pattern)) for pattern in stored]
    return render(request, "staffing/patterns.html", {"form": form, "patterns": listed, "edited": pattern_id})


@require_POST
@page
def remove_pattern(request: HttpRequest, actor: Actor, pattern_id: UUID) -> HttpResponse:
    actions.remove_pattern(actor, pattern_id)
    return redirect("patterns")


def _roles_added_by(pattern: Pattern) -> list[str]:
    found = technologies_in(".\n".join(getattr(pattern, field) for field in Pattern.FIELDS))
    language = get_language().partition("-")[0]
    return list(dict.fromkeys(ROLES[keyword.group].names[language] for keyword in found))
