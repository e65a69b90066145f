from collections.abc import Container
from pathlib import PureWindowsPath
from uuid import UUID

from django.db import transaction

from artifacts import paths
from artifacts.actions import add_version
from artifacts.models import Artifact
from artifacts.storage import Blob
from teams.actions import replies, turns
from teams.actions.teams import expect_active, lock_topic
from teams.models import Turn
from yaoyao.core.actors import Actor


@transaction.atomic
def upload_file(actor: Actor, topic_id: UUID, name: str, blob: Blob) -> Artifact:
    topic = lock_topic(actor, topic_id)
    expect_active(topic.team)
    return add_version(actor, topic.tree, paths.normalise(PureWindowsPath(name).name), blob)


def write_file(turn: Turn, path: str, blob: Blob | None, *, seen: Container[str] | None = None) -> Artifact:
    """Write a new version as the held turn; no blob deletes the file."""
    artifact = add_version(turn.actor, turn.topic.tree, path, blob, seen=turn.seen_files if seen is None else seen)
    replies.attach(turn, artifact)
    return artifact


@transaction.atomic
def note_seen(actor: Actor, artifact: Artifact) -> None:
    turn = turns.hold(actor)
    if str(artifact.id) not in turn.seen_files:
        turn.change(seen_files=[*turn.seen_files, str(artifact.id)])
