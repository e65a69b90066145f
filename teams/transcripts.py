"""A message as a line of text for a model, in which no one can speak as another."""

import re
from functools import cached_property
from uuid import UUID

from teams.models import Message
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent

MAX_FILES_NAMED = 12


class Speakers:
    def __init__(self, workspace_id: UUID) -> None:
        self.workspace_id = workspace_id

    def line(self, message: Message) -> str:
        parts = [message.text, *(f"[file: {file.path}]" for file in message.attachments.all()[:MAX_FILES_NAMED])]
        if message.quote:
            parts.insert(0, f"[quoting {message.quote.author_name}: {message.quote.text[:500]}]")
        if message.kind == Message.Kind.RESULT:
            parts.append(message.detail)
        if message.kind == Message.Kind.QUESTION and message.approval.answer:
            parts.append(f"[{message.approval.answered_by} answered: {message.approval.answer}]")
        said = " ".join(filter(None, parts))
        said = self._false_start.sub("\n> ", said) if "\n" in said else said
        return f"{message.author_name or 'Server'}: {said}" if said else ""

    @cached_property
    def _false_start(self) -> re.Pattern[str]:
        """Finds a line within a message that could pass for the start of someone else's."""
        people = User.objects.filter(workspaces=self.workspace_id).values_list("username", flat=True)
        agents = Agent.objects.filter(workspace=self.workspace_id).values_list("name", flat=True)
        names = "|".join(map(re.escape, ["Server", "You", *people, *agents]))
        return re.compile(rf"\n(?=[^\S\n]*(?:{names})[:：])", re.IGNORECASE)
