from typing import Annotated

from pydantic import Field

from runtimes.tools.base import Call, Text, Tool
from teams.goals.actions import opinions
from teams.goals.actions.finish import Quote
from teams.models import Turn
from yaoyao.core.errors import Forbidden
from yaoyao.core.shapes import ListOf
from yaoyao.events.receipts import Result


class GiveOpinion(Tool):
    """Say whether the work passes. If it does not, `findings` tells the developer what to mend."""

    tool_name = "give_opinion"

    passed: bool
    findings: Text
    evidence: Annotated[ListOf[Quote], Field(max_length=24)] = []

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if not (turn.assignment and turn.assignment.gives_opinion):
            raise Forbidden("Only a testing or review phase gives an opinion.")

    def run(self, call: Call) -> Result:
        assert call.turn.assignment
        opinion = opinions.check_opinion(call.turn.assignment, self.passed, self.findings, self.evidence)

        def effect(turn: Turn) -> Result:
            opinions.record_opinion(turn, opinion)
            return {"next": "End your turn."}

        return call.commit(effect)
