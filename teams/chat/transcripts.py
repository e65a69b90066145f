"""Formatting a message as a line of text for a model, so that no author can impersonate another."""

import re
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Prefetch, QuerySet

from teams.models import Message
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent

MAX_FILES_NAMED = 12


def with_all_for_a_line(messages: QuerySet[Message]) -> QuerySet[Message]:
    # A plain list on each of a thousand messages costs far less than a related manager.
    files = Prefetch("attachments", to_attr="files")
    return messages.select_related("quote", "approval").defer("reasoning").prefetch_related(files)


class Speakers:
    def __init__(self, workspace_id: UUID) -> None:
        self.workspace_id = workspace_id

    def line(self, message: Any) -> str:
        """Format a message that was loaded through `with_all_for_a_line`."""
        parts = [message.text, *(f"[file: {file.path}]" for file in message.files[:MAX_FILES_NAMED])]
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
