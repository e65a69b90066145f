"""Running a runtime's queries and commands again on the server's own copies. Its own results count for nothing."""

from collections.abc import Sequence
from contextlib import ExitStack

from artifacts import sandbox
from artifacts.documents import Document
from artifacts.sandbox import packages
from artifacts.tables import queries
from teams.goals.check_context import runs_commands_unasked, sandbox_profile
from teams.goals.models import Goal
from teams.knowledge.scope import sources_read_in
from teams.models import Derivation
from teams.turns.actions.derivations import Result, result_of_command, result_of_query
from yaoyao.core.errors import Refusal, ServiceUnavailable
from yaoyao.core.limits import limits
from yaoyao.process.isolation import isolated

MAX_QUERIES, MAX_COMMANDS = 200, 10


def repeat_queries(goal: Goal, derivations: Sequence[Derivation]) -> None:
    due = _due(derivations, Derivation.Kind.QUERY)[-MAX_QUERIES:]
    # An upload counts before a runtime's file of the same name.
    known = (
        [*goal.topic.tree.artifacts.newest(), *goal.uploads(), *reversed(sources_read_in(goal.topic_id))] if due else []
    )
    copies = {file.path: file for file in known}
    for query in due:
        read = [copies[path] for path, _sha256 in query.files if path in copies]
        is_possible = read and len(read) == len(query.files)
        documents = [Document(file, "" if place else query.encoding) for place, file in enumerate(read)]
        result = _answer(query.method, documents) if is_possible else Result()
        query.change(files=[(file.path, file.sha256) for file in read], sha256=result.save())


def repeat_commands(goal: Goal, derivations: Sequence[Derivation]) -> bool:
    """Run a runtime's commands again, on a temporary copy of the files. Returns whether any command was run.

    This happens only if the team may run commands without asking.
    """
    due = _due(derivations, Derivation.Kind.COMMAND)[-MAX_COMMANDS:]
    if not (due and runs_commands_unasked(goal.topic.team)):
        return False
    for command in due:
        # The command must recreate its outputs, or a runtime could claim that any file was an output.
        outputs = {path for path, _sha256 in command.files}
        given = [file for file in goal.tree() if file.is_upload or file.path not in outputs]
        try:
            environment = packages.environment(
                sandbox_profile(goal.topic.team).sandbox_environment, goal.topic.packages
            )
            result = result_of_command(
                command.method, given, sandbox.run(command.method, given, environment, keep_changes=True)
            )
        except ServiceUnavailable:
            raise
        except Refusal:
            result = Result()
        command.change(sha256=result.save())
    return True


def _due(derivations: Sequence[Derivation], kind: Derivation.Kind) -> list[Derivation]:
    return [one for one in derivations if one.kind == kind and not one.sha256]


def _answer(sql: str, documents: list[Document]) -> Result:
    try:
        with ExitStack() as stack:
            sources = [stack.enter_context(document.as_source()) for document in documents]
            return result_of_query(isolated(queries.run, sources, sql, limits.max_query_rows))
    except ServiceUnavailable:
        raise
    except Refusal:
        return Result()
