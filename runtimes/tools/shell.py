from artifacts import sandbox
from artifacts.checks import Command
from runtimes.tools.base import Call, Tool, refused
from teams.actions import files
from teams.goals.reach import sandbox_profile
from teams.models import Turn
from yaoyao.events.receipts import Result

MAX_PATHS_LISTED = 30


class RunCommand(Tool):
    """Run a shell command on a copy of the files, with no network. Files that it changes are saved."""

    tool_name = "run_command"

    command: Command

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if why := sandbox.problem():
            raise sandbox.NoSandbox(why)

    def run(self, call: Call) -> Result:
        if (first := call.begin()) is not None:
            return first
        given = list(call.turn.topic.tree.artifacts.working_copy())
        try:
            run = sandbox.run(self.command, given, call.profile.sandbox_environment, keep_changes=True)
        except sandbox.NoSandbox as refusal:
            result = refused(refusal)
            return call.commit(lambda turn: result)

        def effect(turn: Turn) -> Result:
            unsaved = files.write_files(turn, run.changes, {str(file.id) for file in given})
            saved = sorted(run.changes.keys() - unsaved.keys())
            lists = {
                "changed": [path for path in saved if run.changes[path]],
                "deleted": [path for path in saved if not run.changes[path]],
                "notSaved": [*unsaved.values(), *(f"{path} is not a plain file of the tree." for path in run.not_kept)],
            }
            return {
                "exitCode": run.exit_code,
                "output": run.output,
                **({"cutOff": f"{run.cut_off} No change was saved."} if run.cut_off else {}),
                **{name: paths[:MAX_PATHS_LISTED] for name, paths in lists.items() if paths},
            }

        return call.commit(effect)


class TryCommand(Tool):
    """Run a shell command on a copy of the files, with no network. The copy is thrown away."""

    tool_name = RunCommand.tool_name
    changes_data = False

    command: Command

    def run(self, call: Call) -> Result:
        turn = call.turn
        if turn.is_review:
            by_path = {file.path: file for file in [*turn.review.goal.tree(), *turn.review.files.all()]}
            given, profile = list(by_path.values()), sandbox_profile(turn.topic.team)
        else:
            given, profile = list(turn.topic.tree.artifacts.working_copy()), call.profile
        run = sandbox.run(self.command, given, profile.sandbox_environment, keep_changes=False)
        return {"exitCode": run.exit_code, "output": run.output, **({"cutOff": run.cut_off} if run.cut_off else {})}
