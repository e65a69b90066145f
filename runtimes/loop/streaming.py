"""Streaming one model call's text to the chat."""

import time

from django.db import transaction

from teams.chat.actions import replies
from teams.models import Message
from teams.turns import leases
from teams.turns.actions import turns
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.outages import ignore_outage
from yaoyao.events import log

SAVE_SECONDS = 0.5
MAX_SAVES_PER_SECOND = 20
"""This limit is for the whole process, so with many streams each is saved less often."""


class ReplyStream:
    """Sends each batch at once, and saves the text often enough that a reload shows nearly all of it."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.reply: Message | None = None
        self.earlier = self.sent = self.saved = ""
        self.saved_at = 0.0

    def send(self, text: str) -> None:
        if not text:
            return
        if self.reply is None:
            with transaction.atomic():
                self.reply = replies.begin_reply(turns.hold(self.actor))
            self.earlier = self.sent = self.saved = self.reply.text

        whole = replies.joined(self.earlier, text)
        if not (whole.startswith(self.sent) or self.sent.startswith(whole)):
            # The text that was streamed has turned out to be the model's reasoning.
            with transaction.atomic():
                replies.drop_unsettled_words(turns.hold(self.actor))
            self.sent = self.saved = self.earlier
        if len(whole) > len(self.sent) and whole.startswith(self.sent):
            delta = {"id": self.reply.id, "offset": len(self.sent.encode()), "text": whole[len(self.sent) :]}
            log.stream(self.actor.workspace_id, "message.delta", delta, self.reply.topic.audience)
            self.sent = whole
        interval = max(SAVE_SECONDS, leases.count() / MAX_SAVES_PER_SECOND)
        if self.sent != self.saved and time.monotonic() - self.saved_at >= interval:
            with ignore_outage("Saving the text so far"), transaction.atomic():
                lock(self.actor)
                turns.expect_held(self.actor)
                self.reply.change(text=self.sent)
            self.saved, self.saved_at = self.sent, time.monotonic()
