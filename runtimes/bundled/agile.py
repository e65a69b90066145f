"""Sub Agile: fixed phases with one role each. A failed test or review goes back to development."""

from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.checks import Check
from runtimes.bundled import temporary_agents
from runtimes.bundled.models import HostedRun
from runtimes.bundled.strategy import Hosted, tell
from runtimes.loop.rendering import render
from teams.goals.actions import assignments, plan, state
from teams.goals.actions.advance import start_ready_work
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from teams.reviews import criteria as rules
from teams.reviews.models import Criterion
from teams.staffing.proposals import TIER_LABELS
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import headed, listed

Phase, Status = Assignment.Phase, Assignment.Status

SKIPPED = {"simple": {Phase.REQUIREMENTS, Phase.DESIGN, Phase.TESTING}, "standard": {Phase.DESIGN}}
ROLES = {
    Phase.REQUIREMENTS: ["orch-planner"],
    Phase.DESIGN: ["eng-database", "eng-api", "eng-frontend", "research-compare", "data-analytics", "eng-backend"],
    Phase.DEVELOPMENT: ["eng-backend", "write-draft"],
    Phase.TESTING: ["eng-qa", "review-code", "write-edit"],
    Phase.REVIEW: ["review-code", "write-edit"],
}
"""Who does each phase: the first of these that the composer chose, or else the planner."""
NOTES = {Phase.REQUIREMENTS.value: "agile/requirements.md", Phase.DESIGN.value: "agile/design.md"}


class SubAgile(Hosted):
    def steer(self, goal: Goal) -> None:
        if not goal.assignments.exists():
            _lay_out(goal)
        for work in goal.assignments.filter(status=Status.REVIEW):
            _decide(goal, work)
        for work in goal.assignments.filter(status=Status.FAILED, is_news=True):
            _after_last_attempt(goal, work)
        if not goal.halt:
            start_ready_work(goal)


def _lay_out(goal: Goal) -> None:
    run = HostedRun.objects.get(goal=goal)
    tier = run.plan.metadata.tier
    skipped = SKIPPED.get(tier, set())
    for phase in (one for one in Phase if one not in skipped):
        path = NOTES.get(phase)
        brief = render("phase", {"phase": phase.value, "path": path, "goal": goal})
        work = Assignment(
            goal=goal, agent=_agent_for(run, goal, phase), phase=phase, title=str(phase.label), brief=brief
        )
        own = [rules.only_a_check(Check(path=path), Criterion.Author.LEAD)] if path else None
        work.save()
        work.save_criteria(own or [one.copy() for one in goal.criteria if one.rule])
        work.depends_on.set(goal.assignments.exclude(id=work.id))
        state.move(Actor.server(goal.workspace_id), work, Status.PENDING)
    if skipped:
        names = listed(str(phase.label).lower() for phase in Phase if phase in skipped)
        notice = _("This is a {tier} job, so it needs no phase for {phases}.")
        tell(goal, notice.format(tier=TIER_LABELS.get(tier, tier), phases=names))


def _agent_for(run: HostedRun, goal: Goal, phase: Assignment.Phase) -> Agent:
    team = goal.topic.team
    return next((agent for type in ROLES[phase] for agent in temporary_agents.in_role(run, team, type)), team.lead)


def _decide(goal: Goal, work: Assignment) -> None:
    inspection, opinion = work.inspection, work.opinion
    assert inspection
    if work.gives_opinion and inspection.failures:
        _rework(goal, work, assignments.failed_checks(inspection))
    elif opinion and not opinion.passed:
        _rework(goal, work, opinion.findings)
    elif inspection.failures:
        assignments.send_back(work, assignments.failed_checks(inspection))
    elif work.gives_opinion and opinion is None:
        assignments.send_back(work, _("No opinion was given. Call give_opinion."))
    elif work.phase == Phase.DEVELOPMENT and not work.has_new_work() and (work.restarted_at or not inspection.files):
        # The findings of a failed test or review are still what the next attempt must mend.
        findings = work.notes.removeprefix(unchanged := _("No file was written or changed."))
        assignments.send_back(work, f"{unchanged} {findings.strip()}".strip())
    else:
        _accept(goal, work)


def _accept(goal: Goal, work: Assignment) -> None:
    if path := NOTES.get(work.phase):
        goal.topic.tree.artifacts.filter(path=path, turn__assignment=work).update(is_summary=True)
    elif work.phase == Phase.DEVELOPMENT:
        goal.change(result=work.summary)
    elif opinion := work.opinion:
        work.change(summary=opinion.findings)
    state.move(Actor.server(goal.workspace_id), work, Status.ACCEPTED, accepted_by="runtime", notes="")


def _rework(goal: Goal, work: Assignment, findings: str) -> None:
    run, server = HostedRun.objects.get(goal=goal), Actor.server(goal.workspace_id)
    why = _("{phase} found: {findings}").format(phase=work.title, findings=findings)
    state.move(server, work, Status.FAILED, findings)
    if run.reworks >= limits.max_reworks:
        spent = limits.exceeded("max_reworks", _("The work went back to development too often"))
        _block_the_rest(goal, work)
        state.halt(server, goal, Halt.FAILED, f"{spent} {why}")
        return
    run.change(reworks=run.reworks + 1)
    tell(goal, _("Back to development, round {n} of {most}.").format(n=run.reworks, most=limits.max_reworks))
    plan.restart(server, goal.assignments.get(phase=Phase.DEVELOPMENT), why)
    state.move(server, work, Status.PENDING, attempts=0, notes="", restarted_at=timezone.now())
    goal.assignments.update(stored_opinion=None)


def _after_last_attempt(goal: Goal, work: Assignment) -> None:
    server = Actor.server(goal.workspace_id)
    work.change(is_news=False)
    why = headed(work.title, work.reason)
    if work.turns.latest("created_at").state == Turn.State.FAILED:
        _block_the_rest(goal, work)
        state.halt(server, goal, Halt.FAILED, why)
    elif work.phase == Phase.DEVELOPMENT:
        _block_the_rest(goal, work)
        goal.change(result=why)
    else:
        # The Manager's verdict does not depend on this phase, and says that the phase was skipped.
        work.dependants.clear()
        state.move(server, work, Status.CANCELLED, _("It gave no result, so the run goes on without it."))


def _block_the_rest(goal: Goal, failed: Assignment) -> None:
    why = _("It needs “{title}”, which has failed.").format(title=failed.title)
    for work in goal.assignments.filter(status=Status.PENDING):
        state.move(Actor.server(goal.workspace_id), work, Status.BLOCKED, why)
