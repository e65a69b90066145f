"""Storing the full output of a command or a tool server, so that a model can read what its result had no room for."""

from django.core.files.base import ContentFile
from django.db import transaction

from artifacts.storage import open_blob, store
from runtimes.tools.base import Call
from teams.models import ToolOutput
from teams.turns.actions import turns
from yaoyao.core.errors import NotFound
from yaoyao.core.text import clipped, size_of
from yaoyao.events.receipts import Result

PREFIX = "output:"
NAME_LENGTH = 10
SMALLEST_KEPT = 200


def keep(call: Call, content: bytes) -> str:
    """Store the content as one of the turn's outputs, and return its hash."""
    sha256 = store(ContentFile(content)).sha256
    with transaction.atomic():
        turns.hold_again(call.turn).outputs.create(sha256=sha256)
    return sha256


def shown(call: Call, field: str, text: str, room: int, end_share: float = 0) -> Result:
    """As much of the text as fits in `room`, and the name under which the full text is stored.

    `end_share` is the fraction of `room` that is filled from the end of the text.
    """
    if size_of(text) < SMALLEST_KEPT:
        return {field: text}
    name = PREFIX + keep(call, text.encode())[:NAME_LENGTH]
    if size_of(text) <= room:
        return {field: text, "savedAs": name}
    head, tail = clipped(text, int(room * (1 - end_share))), clipped(text[::-1], int(room * end_share))[::-1]
    first, last = head.count("\n") + 1, text.count("\n", 0, len(text) - len(tail)) + 1
    gap = f"[{len(text) - len(head) - len(tail):,} characters left out, in the lines {first} to {last}]"
    cut = f"Read the rest with read_file, path {name}, or search it with search_files, glob {name}."
    return {field: f"{head}\n{gap}\n{tail}".strip(), "savedAs": name, "cut": cut}


def text_of(call: Call, name: str) -> str:
    start = name.strip().removeprefix(PREFIX)
    kept = ToolOutput.objects.filter(turn__topic=call.turn.topic_id, sha256__startswith=start)
    # The reviewer sees nothing of the agents' work but their files.
    output = (kept.filter(turn=call.turn) if call.turn.is_review else kept).first()
    if output is None or len(start) != NAME_LENGTH:
        raise NotFound(f"There is no {name[:40]}. Use the name that a result gave as savedAs.")
    with open_blob(output.sha256) as file:
        return str(file.read().decode(errors="replace"))
