"""What a goal's checks can reach beyond its files: the sandbox, and the log of fetched pages."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from django.utils.translation import gettext as _

from artifacts import citations, sandbox, schemas
from artifacts.checks import Outcome
from artifacts.models import Artifact
from teams.goals.criteria import Criterion
from teams.goals.models import Assignment, Goal
from teams.models import Approval, Fetch, Team
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import Permission
from yaoyao.core.errors import Invalid
from yaoyao.core.text import one_line

_NO_TOOL = re.compile(r"^\S*python[\d.]*: No module named (pytest|coverage|tox|nox|mypy|ruff|flake8|pylint)$", re.M)
_NOT_FOUND = re.compile(r"^sh: (?:\w+ ?\d*: )?([^\s/:]+): (?:command )?not found$", re.MULTILINE)


class CheckUnavailable(Invalid):
    code = "check_unavailable"


class Reach:
    def __init__(self, work: Goal | Assignment) -> None:
        self.work = work
        self.used_tree = False

    @property
    def goal(self) -> Goal:
        return self.work if isinstance(self.work, Goal) else self.work.goal

    @cached_property
    def fetched(self) -> set[str]:
        chains = Fetch.objects.filter(turn__goal=self.goal).values_list("urls", flat=True)
        return {citations.canonical(url) for urls in chains for url in urls}

    @cached_property
    def tree(self) -> list[Artifact]:
        self.used_tree = True
        return list(self.work.tree())

    def run(self, command: str) -> Outcome:
        try:
            environment = _sandbox_profile(self.goal.topic.team).sandbox_environment
            # Continue starts a new generation, so it runs the command again: an admin may have mended the environment.
            key = _digest([command, environment, self.goal.generation, digest_of(self.tree)])
            result = self.goal.command_results.filter(key=key).first()
            if result is None:
                found = _verdict_on(command, sandbox.run(command, self.tree, environment, keep_changes=False))
                result = self.goal.command_results.get_or_create(key=key, defaults=found)[0]
        except sandbox.NoSandbox as refusal:
            detail = _("`{command}` could not start. {why}").format(command=one_line(command, 80), why=refusal)
            return Outcome(passed=False, could_start=False, detail=detail, paths=[])
        return Outcome(passed=result.passed, detail=result.detail, paths=[])


def digest_of(files: Iterable[Artifact]) -> str:
    return _digest(sorted((file.path, file.sha256) for file in files))


def expect_runnable(goal: Goal, criteria: Sequence[Criterion], *, known: Sequence[Criterion] = ()) -> None:
    """Refuse a new criterion whose check this server cannot run."""
    for criterion in criteria:
        check = criterion.check
        if check is None or criterion in known:
            continue
        if check.json_schema:
            schemas.expect_usable(check.json_schema)
        if check.sources_fetched and not goal.topic.team.fetches_pages():
            message = _(
                "No member may read web pages, so sources cannot be checked. "
                "An admin can allow it under Models, or by YAOYAO_TOOLS=fetch_url."
            )
            raise CheckUnavailable(message, field="criteria")
        if check.command:
            _expect_may_run(goal, check.command, criterion.author)


def _expect_may_run(goal: Goal, command: str, author: str) -> None:
    try:
        profile = _sandbox_profile(goal.topic.team)
    except sandbox.NoSandbox as refusal:
        raise CheckUnavailable(_("A command cannot be checked. {why}").format(why=refusal), field="criteria") from None
    if author == "person" or profile.permission("run_command") == Permission.ALLOW:
        return
    # Otherwise a criterion would be a way to run a command without asking.
    theirs = [one.check.command for one in goal.criteria if one.check and one.author == "person"]
    allowed = Approval.objects.filter(turn__topic=goal.topic_id, tool="run_command", decision=Approval.Decision.ALLOW)
    if command not in [*theirs, *(approval.arguments["command"].strip() for approval in allowed)]:
        raise CheckUnavailable(_("Commands need a person's approval here. Run this one with run_command first."))


def _sandbox_profile(team: Team) -> Profile:
    """The first member's that runs commands, preferring one with a prepared environment."""
    if why := sandbox.problem():
        raise sandbox.NoSandbox(why)
    usable = [one for one in team.profiles() if one.offers("run_command") and one.is_granted_to(team.workspace_id)]
    if not usable:
        raise sandbox.NoSandbox(_("No member may run commands. An admin can allow it under Models."))
    return min(usable, key=lambda profile: not profile.sandbox_environment)


def _verdict_on(command: str, run: sandbox.Run) -> dict[str, object]:
    # A missing script is the member's to write. A missing program is an admin's to install.
    missing = (_NOT_FOUND if run.exit_code == 127 else _NO_TOOL).search(run.output) if run.exit_code else None
    if missing and missing[1] in command.split():
        message = _(
            "The sandbox has no program “{name}”. "
            "An admin can mount an environment that has it, under Models or by YAOYAO_SANDBOX_ENVIRONMENT."
        )
        raise sandbox.NoSandbox(message.format(name=missing[1]))
    if run.exit_code == 0:
        return {"passed": True}
    how = (
        _("was cut off. {why}").format(why=run.cut_off) if run.cut_off else _("exited with {n}").format(n=run.exit_code)
    )
    return {"passed": False, "detail": f"`{one_line(command, 80)}` {how}\n{run.output}".strip()}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
