"""The reviewer's own tools."""

from typing import Annotated

from pydantic import Field

from runtimes.tools.base import Call, Offset, Tool, page_of
from teams.goals.actions import finish, reviews, rulings
from teams.models import Turn
from yaoyao.core.errors import Forbidden
from yaoyao.core.strict_models import ListOf
from yaoyao.events.receipts import Result


class ReviewersTool(Tool):
    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if not turn.is_review:
            raise Forbidden("Only the reviewer has this tool.")


class SubmitReview(ReviewersTool):
    """End the review, with one finding for each criterion."""

    tool_name = "submit_review"

    findings: Annotated[ListOf[reviews.Remark], Field(max_length=200)]
    claims: Annotated[ListOf[rulings.Remark], Field(max_length=200, description="For those that are untraced")] = []

    def run(self, call: Call) -> Result:
        evidence = reviews.verified(call.turn.review, self.findings)
        ruled = rulings.verified(call.turn.review, self.claims)
        if not (self.findings or self.claims):
            raise reviews.BadEvidence("Give one finding for each criterion.")

        def effect(turn: Turn) -> Result:
            owed = finish.submit_review(turn, evidence, ruled)
            return {"next": f"Call submit_review again, for the criteria {owed}." if owed else "The review has ended."}

        return call.commit(effect)


class ReadMessages(ReviewersTool):
    """Read the person's messages, oldest first, from a character offset."""

    tool_name = "read_messages"
    changes_data = False

    offset: Offset = 0

    def run(self, call: Call) -> Result:
        return page_of(reviews.said_by_people(call.turn.review), self.offset, call.window)


class ReadClaims(ReviewersTool):
    """Read the delivery's figures and quotations, each beside its source, from a character offset."""

    tool_name = "read_claims"
    changes_data = False

    offset: Offset = 0

    def run(self, call: Call) -> Result:
        return page_of("\n".join(rulings.listing(call.turn.review)), self.offset, call.window)
