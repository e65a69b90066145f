from collections.abc import Container, Mapping

from django.db import transaction

from artifacts.actions import add_version
from artifacts.models import Artifact
from artifacts.storage import Blob
from teams.chat.actions import replies
from teams.models import Turn
from teams.turns.actions import turns
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Refusal

MAX_ATTACHED = 12
MAX_LISTED = 30


def write_file(turn: Turn, path: str, blob: Blob | None, *, seen: Container[str] | None = None) -> Artifact:
    """Write a new version of a file on behalf of the held turn. If `blob` is None, delete the file."""
    artifact = add_version(turn.actor, turn.topic.tree, path, blob, seen=turn.seen_files if seen is None else seen)
    replies.attach(turn, artifact)
    return artifact


def write_files(turn: Turn, changes: Mapping[str, Blob | None], seen: Container[str]) -> dict[str, str]:
    """Write as many of the files as possible. Returns the reason for each file that was not written."""
    refused = {}
    # Deletions go first, since a folder may have taken a file's name.
    for count, path in enumerate(sorted(changes, key=lambda path: (changes[path] is not None, path))):
        try:
            artifact = add_version(turn.actor, turn.topic.tree, path, changes[path], seen=seen)
        except Refusal as refusal:
            refused[path] = str(refusal)
        else:
            if count < MAX_ATTACHED:
                replies.attach(turn, artifact)
    return refused


def saved_paths(changes: Mapping[str, Blob | None], refused: Container[str]) -> dict[str, list[str]]:
    """The paths that `write_files` changed and deleted, as an agent is told of them."""
    saved = sorted(path for path in changes if path not in refused)
    lists = {
        "changed": [path for path in saved if changes[path]],
        "deleted": [path for path in saved if not changes[path]],
    }
    return {name: paths[:MAX_LISTED] for name, paths in lists.items() if paths}


@transaction.atomic
def note_seen(actor: Actor, artifact: Artifact) -> None:
    turn = turns.hold(actor)
    if str(artifact.id) not in turn.seen_files:
        turn.change(seen_files=[*turn.seen_files, str(artifact.id)])
