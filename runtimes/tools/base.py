"""What a tool is. Each is defined once, for every back end."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from inspect import cleandoc
from typing import Annotated, Any, ClassVar, Protocol, TypeVar
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from artifacts import paths
from artifacts.actions import NoSuchFile, current_version
from artifacts.documents import Document
from artifacts.models import Artifact
from runtimes.tools import elsewhere
from runtimes.tools.schema import compact_schema
from teams.chat.actions import messages, replies
from teams.goals.actions import reviews
from teams.models import Approval, Turn
from teams.turns.actions import questions, turns
from yaoyao.agents.models import Profile
from yaoyao.agents.tools import GOVERNED, GOVERNED_AS, Permission
from yaoyao.agents.windows import Window
from yaoyao.core.db import reread
from yaoyao.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from yaoyao.core.limits import limits
from yaoyao.core.strict_models import StrictModel
from yaoyao.core.text import clipped, fold, one_line
from yaoyao.events.receipts import Request, Result


class Named(Protocol):
    @property
    def pk(self) -> Any: ...


M = TypeVar("M", bound=Named)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=32_000)]
Encoding = Annotated[str, Field(max_length=30, description="Only if the text came out garbled")]
Offset = Annotated[int, Field(ge=0)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]


class Ambiguous(Invalid):
    code = "ambiguous_name"


class AwaitingPerson(Exception):
    """The call has no result until a person answers. The turn parks, and makes the call again afterwards."""


class Denied(Forbidden):
    code = "denied"


class Uncertain(Conflict):
    code = "uncertain"
    message = (
        "The server was interrupted during this call, so it may or may not have run. It was not run again, and none "
        "of its changes to files were kept. Decide whether to make a new call."
    )


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    schema: dict[str, Any]


class Tool(StrictModel):
    """A subclass's docstring is what the model reads, and its fields are the arguments."""

    model_config = ConfigDict(alias_generator=to_camel)

    tool_name: ClassVar[str]
    changes_data: ClassVar[bool] = True
    may_end_turn: ClassVar[bool] = False
    """It also takes `endTurn`, which saves the model call that would only say that the work is done."""

    is_one_commit: ClassVar[bool] = False
    """Its only effect is one `Call.commit`, whose result it returns. The turn's steps can share that commit."""

    @classmethod
    def count_call(cls, turn: Turn) -> None:
        """Count a call against the held turn's limit for such tools, if there is one."""

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        """Raise if this turn may not call the tool."""

    @classmethod
    def permission(cls, call: "Call") -> Permission:
        if call.turn.is_review:
            # The reviewer is offered only the tools that need no one's permission.
            return Permission.ALLOW
        return call.profile.permission(cls.tool_name) if cls.tool_name in GOVERNED | GOVERNED_AS else Permission.ALLOW

    def run(self, call: "Call") -> Result:
        raise NotImplementedError

    @classmethod
    @cache
    def definition(cls) -> Definition:
        return Definition(cls.tool_name, " ".join(cleandoc(cls.__doc__ or "").split()), compact_schema(cls))


@dataclass(frozen=True)
class CallSupport:
    """The parts of the turn's back end that a tool call depends on."""

    window: Window = field(default_factory=Window)
    ask_provider: Callable[[str], Result] | None = None
    """Searches through the model's provider, where the back end can."""
    with_steps: Callable[[Turn, Callable[[], Result]], Result] = lambda turn, effect: effect()
    """Runs the effect of a tool that `is_one_commit`, and saves the steps before and after it."""
    save_reply: Callable[[], None] = lambda: None
    """Saves the reply that made such a call, without waiting for its effect."""


@dataclass(frozen=True)
class Call:
    tool: type[Tool]
    turn: Turn
    request: Request
    support: CallSupport

    @property
    def window(self) -> Window:
        return self.support.window

    @property
    def profile(self) -> Profile:
        """The turn's profile, reloaded so that an admin's change applies from the next call on."""
        return reread(Profile, self.turn.reviewer_model_id or self.turn.agent.profile_id)

    def files(self) -> list[Artifact]:
        """The newest version of each file that the turn may read."""
        if self.turn.is_review:
            return list(reviews.readable(self.turn.review).values())
        return list(self.turn.topic.tree.artifacts.newest())

    def open(self, path: str, encoding: str = "") -> Document:
        address = elsewhere.canonical(path)
        path = address or paths.normalise(path)
        if not self.turn.is_review:
            file = elsewhere.open_file(self.turn, path) if address else current_version(self.turn.topic.tree, path)
            return Document(file, encoding)
        if readable := reviews.readable(self.turn.review).get(path):
            return Document(readable, encoding)
        raise NoSuchFile(path=path)

    @property
    def request_id(self) -> UUID:
        return UUID(self.request.key)

    @property
    def has_begun(self) -> bool:
        return self._beginning.replay() is not None

    @property
    def _beginning(self) -> Request:
        return replace(self.request, key=f"{self.request.key}:begun")

    def commit(self, effect: Callable[[Turn], Result]) -> Result:
        """Check the turn's authority again, then make the change exactly once. Slow work comes before this."""
        with transaction.atomic():
            turn = turns.hold_again(self.turn)
            turns.expect_authority(turn)
            self.tool.authorise(turn)
            once = partial(self.request.once, partial(effect, turn))
            if not self.tool.is_one_commit:
                return once()
            self.tool.count_call(turn)
            return self.support.with_steps(turn, once)

    def begin(self) -> Result | None:
        """Mark the call as begun, before any external effect.

        Returns the earlier result if the call already has one. Refuses if the call began before but has no result.
        """
        with transaction.atomic():
            turn = turns.hold_again(self.turn)
            turns.expect_authority(turn)
            if (first := self.request.replay()) is not None:
                return first
            if not self.has_begun:
                self._beginning.once(dict)
                replies.begin_reply(turn)
                return None
            notice = _(
                "The server was interrupted while {name} was calling {tool}. "
                "It is uncertain how far the call got, and it was not run again."
            )
            messages.notify(
                turn.topic, notice.format(name=turn.agent.name, tool=self.tool.tool_name), outcome="uncertain"
            )
            return self.request.once(lambda: refused(Uncertain()))

    def expect_approval(self, tool: str, arguments: dict[str, Any], question: str = "") -> Approval:
        """Return once a person has allowed exactly this call. Until they answer, the turn is parked."""
        self.support.save_reply()
        approval = questions.ask_permission(self.turn.actor, self.request_id, tool, arguments, question)
        if approval.status != Approval.Status.ANSWERED:
            raise AwaitingPerson
        if approval.decision != Approval.Decision.ALLOW:
            raise Denied(f"The person denied this call. Do not try it another way. {approval.answer}".strip())
        return approval

    def notify(self, text: str, outcome: str) -> None:
        with transaction.atomic():
            messages.notify(turns.hold_again(self.turn).topic, text, outcome=outcome)


def refused(refusal: Refusal) -> Result:
    return {"ok": False, "code": refusal.code, "message": refusal.message}


def page_of(text: str, offset: int, window: Window) -> Result:
    page = clipped(text[offset : offset + limits.max_read_chars], window.read_bytes)
    end = offset + len(page)
    more = {"cut": f"Cut at {end} characters. Read on with offset {end}."} if end < len(text) else {}
    return {"content": page, **more}


def pick(candidates: Iterable[M], reference: str, noun: str) -> M:
    """The candidate whose id is `reference`, or else the candidate with that name."""
    candidates = list(candidates)
    wanted = fold(reference).strip().lstrip("@").split()
    found = [one for one in candidates if [str(one.pk)] == wanted]
    found = found or [one for one in candidates if fold(str(one)).split() == wanted]
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(str(one.pk) for one in found)
        raise Ambiguous(f"{len(found)} {noun}s are called “{reference}”. Use one of these ids: {ids}.")
    known = ", ".join(f"“{one}”" for one in candidates[:20]) or "none"
    raise NotFound(f"There is no {noun} “{one_line(reference, 80)}”. You can use: {known}.")
