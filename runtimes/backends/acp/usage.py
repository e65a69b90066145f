"""What a program says that a prompt used. It is read from the raw messages, since this part of ACP keeps changing."""

from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, Literal

from acp.connection import StreamDirection, StreamEvent
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from runtimes.backends.base import Reply
from yaoyao.agents.models import Profile

Count = Annotated[int, Field(ge=0, le=10**12)]


class Tokens(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    total_tokens: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    cached_read_tokens: Count = 0
    cached_write_tokens: Count = 0


class Cost(BaseModel):
    amount: Annotated[Decimal, Field(ge=0, le=100_000)]
    currency: Literal["USD"]


class Meter:
    def __init__(self) -> None:
        self.tokens: Tokens | None = None
        self.session_cost: Decimal | None = None
        self.cost_before = Decimal(0)

    def observe(self, event: StreamEvent) -> None:
        if event.direction != StreamDirection.INCOMING:
            return
        match event.message:
            case {"result": {"stopReason": _, "usage": dict(tokens)}}:
                self._note(tokens)
            case {"params": {"update": {"sessionUpdate": "usage_update", **update}}}:
                with suppress(ValidationError):
                    self.session_cost = Cost.model_validate(update.get("cost")).amount

    def charged(self, reply: Reply, profile: Profile) -> Reply:
        """The reply with its usage. An admin's prices come before the program's own figure."""
        if self.tokens is None and self.session_cost is None:
            return reply
        tokens = self.tokens or Tokens()
        cached, stored = tokens.cached_read_tokens, tokens.cached_write_tokens
        # Some programs count cached tokens as input, and others only in the total.
        read = max(tokens.input_tokens, tokens.total_tokens - tokens.output_tokens, cached + stored)
        cost = profile.cost_of(read, tokens.output_tokens, cached, stored)
        if cost is None and self.session_cost is not None:
            # A program that counts from zero at each start may report less than it did before.
            cost = self.session_cost - (self.cost_before if self.session_cost >= self.cost_before else 0)
        usage = {"input_tokens": read, "output_tokens": tokens.output_tokens, "cached_tokens": cached}
        costs = {"cost_usd": cost, "cached_cost_usd": profile.cost_of(cached, 0, cached) or Decimal(0)}
        return reply.model_copy(update={"model_calls": 1, **usage, **costs})

    def _note(self, tokens: dict[str, Any]) -> None:
        with suppress(ValidationError):
            self.tokens = Tokens.model_validate({name: count for name, count in tokens.items() if count is not None})
