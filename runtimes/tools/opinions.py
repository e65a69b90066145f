from typing import Any

from pydantic.json_schema import SkipJsonSchema

from runtimes.tools.base import Call, Text, Tool
from teams.goals.actions import assignments
from teams.goals.models import Opinion
from teams.models import Turn
from yaoyao.core.errors import Forbidden
from yaoyao.events.receipts import Result


class GiveOpinion(Tool):
    """Say whether the work passes. If it does not, `findings` tells the developer what to mend."""

    tool_name = "give_opinion"
    may_end_turn = True

    passed: bool
    findings: Text
    evidence: SkipJsonSchema[Any] = None
    """Accepted, and decides nothing."""

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if not (turn.assignment and turn.assignment.gives_opinion):
            raise Forbidden("Only a testing or review phase gives an opinion.")

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            assignments.record_opinion(turn, Opinion(passed=self.passed, findings=self.findings))
            return {"next": "End your turn."}

        return call.commit(effect)
