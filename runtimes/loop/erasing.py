"""Taking a deleted file, or a message's old words, out of a turn's saved steps."""

import json
from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from runtimes.backends.base import (
    Compaction,
    ExternalText,
    ExternalToolCall,
    Prompt,
    Reply,
    Sent,
    Step,
    ToolCall,
    ToolResult,
)
from runtimes.loop.transcript import steps_of
from runtimes.tools.addresses import related_topics
from runtimes.tools.knowledge import SearchTopics
from runtimes.tools.outputs import PREFIX as OUTPUT_PREFIX
from runtimes.tools.reading import SearchMessages
from runtimes.tools.reviews import ReadClaims, ReadMessages
from runtimes.tools.shell import RunCommand
from teams.chat.actions import blobs
from teams.deletion import excerpts, messages
from teams.deletion.topics import expect_idle
from teams.goals.actions.authority import Busy
from teams.knowledge.actions import readings
from teams.knowledge.models import Reading
from teams.models import Message, Topic, Turn
from yaoyao.core.db import empty_write_ahead_log
from yaoyao.events.models import Receipt
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process.batches import in_batches

BUSY_TOPIC_SECONDS = 30
ERASED = "Erased, because it may have held part of a file that was deleted."
OLD_WORDS_ERASED = "Erased, because it may have held a message that was edited or deleted."
_READING_MESSAGES = {tool.tool_name for tool in (SearchMessages, SearchTopics, ReadMessages, ReadClaims)}


@jobs.handler(readings.ERASE_JOB)
def erase_readings(job: Job) -> datetime | None:
    """Erase what agents were shown of a library file, or of another topic, that has been deleted since."""
    is_left = False
    for topic in Topic.objects.filter(id__in=readings.of_what_was_deleted().values("topic")).select_related("team"):
        try:
            expect_idle(topic)
        except Busy:
            is_left = True
            continue
        found = list(readings.of_what_was_deleted().filter(topic=topic))
        names = {reading.name for reading in found}
        for place in [topic, *Topic.objects.filter(works_for=topic).select_related("team")]:
            ended = Turn.objects.filter(topic=place).exclude(state__in=Turn.LIVE)
            readers = [turn for (turn,) in in_batches(ended, 1) if erase_steps(turn, names, only_if_named=True)]
            excerpts.erase(place, names, readers)
        # Its agents may have repeated some of it in the chat.
        topic.change(had_private_material=True)
        Reading.objects.filter(id__in=[reading.id for reading in found]).delete()
    empty_write_ahead_log()
    return jobs.after(BUSY_TOPIC_SECONDS) if is_left else None


@jobs.handler(messages.ERASE_JOB)
def erase_old_words(job: Job) -> datetime | None:
    """Erase what agents were shown of the chat while a message had its old words. Their own words and work stay."""
    if not (message := Message.objects.filter(id=job.key).first()):
        return None
    searched_it = Topic.objects.filter(readings__other_topic=message.topic_id).values("id")
    topics = Topic.objects.filter(Q(id__in=related_topics(message.topic_id)) | Q(id__in=searched_it))
    turns = Turn.objects.filter(Q(topic__in=topics) | Q(topic__works_for__in=topics), created_at__lte=message.edited_at)
    # This is asked first, so that a turn that ends meanwhile is not missed.
    is_left = turns.live().exists()
    ended = turns.exclude(state__in=Turn.LIVE).filter(ended_at__gte=message.created_at)
    for (turn,) in in_batches(ended.exclude(steps__data__task=OLD_WORDS_ERASED), 1):
        with transaction.atomic():
            for index, step in enumerate(steps_of(turn)):
                if (erased := _without_the_chat(step)) != step:
                    turn.steps.filter(index=index).update(data=erased.model_dump(mode="json"))
    empty_write_ahead_log()
    return jobs.after(BUSY_TOPIC_SECONDS) if is_left else None


def _without_the_chat(step: Step) -> Step:
    match step:
        case Prompt():
            # With an outdated version, no later turn goes on from these steps.
            knowledge = step.knowledge.model_copy(update={"version": -1})
            return step.model_copy(
                update={"earlier": "", "history": [], "task": OLD_WORDS_ERASED, "knowledge": knowledge}
            )
        case Compaction():
            return _outline(step)
    return without_messages_read(step)


def without_messages_read(step: Step) -> Step:
    if isinstance(step, ToolResult | ExternalToolCall) and step.call.name in _READING_MESSAGES:
        return step.model_copy(update={"result": {"ok": step.result.get("ok"), "message": OLD_WORDS_ERASED}})
    return step


def erase_steps(turn: Turn, names: Collection[str], *, only_if_named: bool = False) -> bool:
    """Reduce a turn that may have read the file to its outline, since a model can repeat what it read in any step."""
    steps = steps_of(turn)
    if not any(mentions_any(step, names) or (not only_if_named and _may_hold_any_file(step)) for step in steps):
        return False
    with transaction.atomic():
        for index, step in enumerate(steps):
            turn.steps.filter(index=index).update(data=_outline(step).model_dump(mode="json"))
        Receipt.objects.filter(workspace=turn.workspace_id, turn_id=turn.id).delete()
        # No later turn may go on from these steps.
        turn.change(ran_out=False)
        outputs = blobs.last_named(turn.outputs.all())
        turn.outputs.all().delete()
    blobs.release(outputs)
    return True


def _may_hold_any_file(step: Step) -> bool:
    # A command, and an agent with tools of its own, can read a file without naming it.
    if isinstance(step, Sent) or (isinstance(step, ToolResult) and step.call.name == RunCommand.tool_name):
        return True
    return isinstance(step, ToolResult) and OUTPUT_PREFIX in step.call.arguments


def mentions_any(step: Step, names: Collection[str]) -> bool:
    text = step.model_dump_json()
    if ERASED in text:
        return True  # An earlier deletion may have been interrupted before it got to this turn's other copies.
    # A model's arguments are JSON within JSON, and may spell a name with escapes.
    return any(name in text or json.dumps(json.dumps(name)[1:-1])[1:-1] in text for name in names)


def _outline(step: Step) -> Step:
    match step:
        case Prompt():
            return Prompt(instructions="", task=ERASED, window_end=step.window_end)
        case Reply():
            calls = [_without_arguments(call) for call in step.calls]
            return step.model_copy(update={"text": "", "reasoning": "", "native": None, "calls": calls})
        case ToolResult() | ExternalToolCall():
            result = {"ok": step.result.get("ok"), "message": ERASED}
            return step.model_copy(update={"call": _without_arguments(step.call), "result": result})
        case ExternalText():
            return ExternalText()
        case Compaction(reply=reply):
            return Compaction(reply=reply and reply.model_copy(update={"text": "", "reasoning": "", "native": None}))
    return step


def _without_arguments(call: ToolCall) -> ToolCall:
    return call.model_copy(update={"arguments": "{}"})
