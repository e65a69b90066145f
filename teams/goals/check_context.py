"""What a goal's checks need besides its files: the sandbox, and the log of fetched pages."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from django.utils.translation import gettext as _

from artifacts import citations, sandbox
from artifacts.checks import Outcome, schemas
from artifacts.checks.feasibility import why_impossible
from artifacts.models import Artifact
from artifacts.sandbox import packages
from artifacts.testruns import deciding
from artifacts.testruns.reports import TestRun, run_tests
from teams.goals.models import Assignment, Goal
from teams.models import Approval, Fetch, Team, Topic
from teams.reviews.inspections import digest_of
from teams.reviews.models import Criterion
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import Permission
from yaoyao.core.db import reread
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.text import one_line

_NO_TOOL = re.compile(r"^\S*python[\d.]*: No module named (pytest|coverage|tox|nox|mypy|ruff|flake8|pylint)$", re.M)
_NOT_FOUND = re.compile(r"^sh: (?:\w+ ?\d*: )?([^\s/:]+): (?:command )?not found$", re.MULTILINE)


class CheckUnavailable(Invalid):
    code = "check_unavailable"


class CheckContext:
    def __init__(self, work: Goal | Assignment) -> None:
        self.work = work
        self.used_tree = False

    @property
    def goal(self) -> Goal:
        return self.work if isinstance(self.work, Goal) else self.work.goal

    @cached_property
    def fetched(self) -> set[str]:
        """The pages that the team read. A page that a runtime lists counts only once the server has opened it too."""
        by_the_team, with_text = set[str](), set[str]()
        for fetch in Fetch.objects.filter(turn__goal=self.goal):
            addresses = set(map(citations.canonical, fetch.urls))
            by_the_team |= set() if fetch.is_for_tracing else addresses
            with_text |= addresses if fetch.sha256 else set()
        return by_the_team & with_text

    @cached_property
    def tree(self) -> list[Artifact]:
        self.used_tree = True
        return list(self.work.tree())

    def run(self, command: str) -> Outcome:
        try:
            return deciding.decide(command, list(self.goal.uploads()), self.tree, partial(self._run_on, command))
        except sandbox.NoSandbox as refusal:
            return Outcome(passed=False, could_start=False, detail=_could_not_start(command, refusal), paths=[])

    def baselines(self) -> list[str]:
        """The result of each of the person's commands on the uploaded files. The first call runs the commands."""
        theirs = [one.rule for one in self.goal.criteria if one.rule and one.author != Criterion.Author.LEAD]
        commands = [check.command for check in theirs if check.command]
        uploads = list(self.goal.uploads()) if commands else []
        found = []
        for command in commands if uploads else []:
            try:
                found.append(deciding.summary(command, self._run_on(command, uploads)))
            except sandbox.NoSandbox as refusal:
                found.append(_could_not_start(command, refusal))
        return found

    def _run_on(self, command: str, files: Sequence[Artifact]) -> TestRun:
        folders = sandbox_profile(self.goal.topic.team).sandbox_environment
        requirements = reread(Topic, self.goal.topic_id).packages
        # Continue starts a new generation, so it runs the command again: an admin may have mended the environment.
        identity = [command, folders, requirements, self.goal.generation, digest_of(files)]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        result = self.goal.command_results.filter(key=key).first()
        if result is None:
            try:
                environment = packages.environment(folders, requirements)
            except (packages.InstallFailed, LimitExceeded) as refusal:
                raise sandbox.NoSandbox(str(refusal)) from None
            run = run_tests(command, files, environment)
            _expect_its_program(command, run)
            result = self.goal.command_results.get_or_create(key=key, defaults={"run": run.as_json()})[0]
        return TestRun.model_validate(result.run)


def expect_runnable(goal: Goal, criteria: Sequence[Criterion], *, known: Sequence[Criterion] = ()) -> None:
    """Refuse a new criterion whose check could never pass, or that this server cannot run."""
    for criterion in criteria:
        check = criterion.rule
        # A standard must not keep a goal from starting. If its check cannot run here, a person can waive it.
        if (
            check is None
            or criterion.standard_id
            or check.if_present
            or any(one.id == criterion.id and one.rule == check for one in known)
        ):
            continue
        if why := why_impossible(check):
            message = _("The check of {criterion} could never pass: {why}.")
            raise Invalid(message.format(criterion=criterion.label, why=why), field="criteria")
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


def adopt_packages(topic: Topic, reported: Sequence[str]) -> None:
    """Adopt the packages that a runtime reports, if a person allowed each here or no approval is needed."""
    approvals = Approval.objects.filter(turn__topic=topic, tool="install_packages", decision=Approval.Decision.ALLOW)
    allowed = [one.arguments.get("packages") for one in approvals]
    with suppress(sandbox.NoSandbox, packages.InstallFailed):
        permission = sandbox_profile(topic.team).permission("install_packages")
        if permission == Permission.ASK:
            reported = [one for one in reported if any(isinstance(names, list) and one in names for names in allowed)]
        if permission != Permission.DENY:
            topic.change(packages=packages.merged(topic.packages, reported))


def runs_commands_unasked(team: Team) -> bool:
    try:
        return sandbox_profile(team).permission("run_command") == Permission.ALLOW
    except sandbox.NoSandbox:
        return False


def _expect_may_run(goal: Goal, command: str, author: str) -> None:
    try:
        profile = sandbox_profile(goal.topic.team)
    except sandbox.NoSandbox as refusal:
        raise CheckUnavailable(_("A command cannot be checked. {why}").format(why=refusal), field="criteria") from None
    if author == Criterion.Author.PERSON or profile.permission("run_command") == Permission.ALLOW:
        return
    # Otherwise a criterion would be a way to run a command without asking.
    theirs = [one.rule.command for one in goal.criteria if one.rule and one.author == Criterion.Author.PERSON]
    allowed = Approval.objects.filter(turn__topic=goal.topic_id, tool="run_command", decision=Approval.Decision.ALLOW)
    if command not in [*theirs, *(approval.arguments.get("command", "").strip() for approval in allowed)]:
        raise CheckUnavailable(_("Commands need a person's approval here. Run this one with run_command first."))


def sandbox_profile(team: Team) -> Profile:
    """The profile of the first member that can run commands, preferring a profile with a prepared environment."""
    if why := sandbox.problem():
        raise sandbox.NoSandbox(why)
    usable = [one for one in team.profiles() if one.offers("run_command") and one.is_granted_to(team.workspace_id)]
    if not usable:
        raise sandbox.NoSandbox(_("No member may run commands. An admin can allow it under Models."))
    return min(usable, key=lambda profile: not profile.sandbox_environment)


def _could_not_start(command: str, refusal: sandbox.NoSandbox) -> str:
    return _("`{command}` could not start. {why}").format(command=one_line(command, 80), why=refusal)


def _expect_its_program(command: str, run: TestRun) -> None:
    # A member can write a missing script, but only an admin can install a missing program.
    missing = (_NOT_FOUND if run.exit_code == 127 else _NO_TOOL).search(run.output) if run.exit_code else None
    if missing and missing[1] in command.split():
        message = _(
            "The sandbox has no program “{name}”. An agent can ask for a Python package with install_packages, or "
            "an admin can mount an environment that has it, under Models or by YAOYAO_SANDBOX_ENVIRONMENT."
        )
        raise sandbox.NoSandbox(message.format(name=missing[1]))
