from dataclasses import replace
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import Field

from artifacts import sandbox
from artifacts.checks import Command
from artifacts.sandbox import packages
from runtimes.tools import outputs
from runtimes.tools.base import Call, Text, Tool, refused
from runtimes.tools.knowledge import skill_files
from teams.goals.check_context import sandbox_profile
from teams.models import Topic, Turn
from teams.turns.actions import derivations, files
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import Permission
from yaoyao.core.db import reread
from yaoyao.core.punctuation import listed
from yaoyao.core.strict_models import ListOf
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result

OnUpload = Annotated[bool, Field(description="Run it on the files as they were uploaded, and save nothing")]


class RunCommand(Tool):
    """Run a shell command on a copy of the files, with no network. Files that it changes are saved."""

    tool_name = "run_command"

    command: Command
    on_upload: OnUpload = False

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if why := sandbox.problem():
            raise sandbox.NoSandbox(why)

    def run(self, call: Call) -> Result:
        if self.on_upload:
            return TryCommand.model_validate(self.model_dump(by_alias=True)).run(call)
        if (first := call.begin()) is not None:
            return first
        given = list(call.turn.topic.tree.artifacts.working_copy())
        try:
            run = sandbox.run(self.command, given, _environment(call, call.profile, self.command), keep_changes=True)
        except (sandbox.NoSandbox, packages.InstallFailed) as refusal:
            result = refused(refusal)
            return call.commit(lambda turn: result)
        printed = _printed(call, run)
        derivations.keep_command(call.turn, self.command, given, run)

        def effect(turn: Turn) -> Result:
            unsaved = files.write_files(turn, run.changes, {str(file.id) for file in given})
            reasons = [*unsaved.values(), *(f"{path} is not a plain file of the tree." for path in run.not_kept)]
            return {
                **printed,
                **({"cutOff": f"{run.cut_off} No change was saved."} if run.cut_off else {}),
                **files.saved_paths(run.changes, unsaved),
                **({"notSaved": reasons[: files.MAX_LISTED]} if reasons else {}),
            }

        return call.commit(effect)


class TryCommand(Tool):
    """Run a shell command on a copy of the files, with no network. The copy is thrown away."""

    tool_name = RunCommand.tool_name
    changes_data = False

    command: Command
    on_upload: OnUpload = False

    def run(self, call: Call) -> Result:
        turn = call.turn
        if turn.is_review:
            by_path = {file.path: file for file in [*turn.review.goal.tree(), *turn.review.files.all()]}
            given, profile = list(by_path.values()), sandbox_profile(turn.topic.team)
        else:
            given, profile = list(turn.topic.tree.artifacts.working_copy()), call.profile
        if self.on_upload:
            given = list(turn.topic.tree.artifacts.uploads().working_copy())
        run = sandbox.run(self.command, given, _environment(call, profile, self.command), keep_changes=False)
        derivations.keep_command(turn, self.command, given, run)
        return {**_printed(call, run), **({"cutOff": run.cut_off} if run.cut_off else {})}


class InstallPackages(Tool):
    """Install Python packages for this topic's commands and checks. A person is asked, so name all at once, with the
    test runner. Only wheels from the package index."""

    tool_name = "install_packages"

    packages: Annotated[ListOf[Text], Field(min_length=1, max_length=50, description="Such as pytest or numpy>=2")]

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        RunCommand.authorise(turn)

    @classmethod
    def permission(cls, call: Call) -> Permission:
        """Skip the usual approval. The tool asks for one itself, once it knows that there is something to install."""
        permission = super().permission(call)
        return Permission.ALLOW if permission == Permission.ASK else permission

    def run(self, call: Call) -> Result:
        before = reread(Topic, call.turn.topic_id).packages
        wanted = packages.merged(before, self.packages)
        if wanted != before and call.profile.permission(self.tool_name) == Permission.ASK:
            question = _("May I install {packages}, and what they need, in this topic's sandbox?")
            question = question.format(packages=one_line(listed(self.packages), 200))
            call.expect_approval(self.tool_name, {"packages": packages.merged([], self.packages)}, question)
        installed = packages.environment(call.profile.sandbox_environment, wanted).packages

        def effect(turn: Turn) -> Result:
            topic = reread(Topic, turn.topic_id)
            topic.change(packages=packages.merged(topic.packages, self.packages))
            return {"installed": packages.installed_in([installed or ""])[: 4 * files.MAX_LISTED]}

        return call.commit(effect)


def _environment(call: Call, profile: Profile, command: str) -> sandbox.Environment:
    environment = packages.environment(profile.sandbox_environment, reread(Topic, call.turn.topic_id).packages)
    return replace(environment, skills=skill_files(call, command))


def _printed(call: Call, run: sandbox.Run) -> Result:
    # Test runners put what failed at the end.
    shown = outputs.shown(call, "output", run.whole_output, call.window.command_output_bytes, end_share=0.75)
    return {"exitCode": run.exit_code, **shown}
