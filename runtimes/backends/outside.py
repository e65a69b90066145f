"""Code shared by the back ends whose agents run their own loop: programs and remote agents."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from runtimes.backends.base import ExternalText, InDoubt, Line, Prompt, Reply, Sent, Step
from yaoyao.core.limits import limits
from yaoyao.core.text import storable


class Speech:
    """What the agent has said since it last did something."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self.thought: list[str] = []
        self.length = 0

    def add(self, text: str, is_thought: bool = False) -> None:
        self.length += len(text)
        limits.enforce("max_reply_chars", self.length, _("It said too many characters"))
        (self.thought if is_thought else self.said).append(storable(text))

    @property
    def text(self) -> str:
        return "".join(self.said).strip()

    def take(self) -> ExternalText:
        words = ExternalText(text=self.text, reasoning="".join(self.thought).strip())
        self.said, self.thought = [], []
        return words

    def as_reply(self) -> Reply:
        return Reply(**self.take().model_dump(exclude={"kind"}), model_calls=0)


def unanswered(steps: Sequence[Step]) -> Sent | None:
    last = next((step for step in reversed(steps) if isinstance(step, Sent | Reply)), None)
    return last if isinstance(last, Sent) else None


def interrupted() -> InDoubt:
    return InDoubt(
        _(
            "The server was interrupted while the agent was at work. "
            "It is uncertain how far it got, and the prompt was not sent again."
        )
    )


def as_text(prompt: Prompt, history: Sequence[Line]) -> str:
    """The prompt as one text. It opens with our instructions, so a person's words cannot pass for a /command."""
    earlier = [f"You: {line.text}" if line.is_own else line.text for line in history]
    earlier = [prompt.earlier, *earlier] if prompt.earlier and len(history) == len(prompt.history) else earlier
    parts = [prompt.instructions, *(["Earlier in this chat:", *earlier, "Now:"] if earlier else []), prompt.task]
    return "\n\n".join(parts)
