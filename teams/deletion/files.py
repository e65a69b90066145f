"""Deleting a file for good: every version, its bytes, and the copies that the server made of it."""

from collections.abc import Callable, Collection
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from artifacts.archives import is_zip, read_zip
from artifacts.documents import Document
from artifacts.formats import patches
from artifacts.models import Artifact, ArtifactQuerySet, Tree
from artifacts.paths import PATCH_PATH
from artifacts.storage import Blob
from teams.chat.actions import blobs, messages
from teams.chat.actions.teams import lock_topic
from teams.deletion import excerpts
from teams.deletion.excerpts import forget_deleted
from teams.deletion.topics import expect_idle, remove_program_folders
from teams.goals import facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.state import goal_of
from teams.goals.models import Goal
from teams.goals.serializers import VerdictSerializer
from teams.models import Message, Topic, Turn
from yaoyao.core.actors import Actor
from yaoyao.core.db import empty_write_ahead_log, find, represent
from yaoyao.core.errors import Forbidden, Refusal
from yaoyao.core.punctuation import listed
from yaoyao.events import log
from yaoyao.process.batches import in_batches

PATHS_DELETED_AT_ONCE = 20

EraseSteps = Callable[[Turn, Collection[str]], bool]
"""Given a turn and the files' paths and hashes, it says whether it erased any. The runtimes own the saved steps."""


def may_delete(actor: Actor, file: Artifact) -> bool:
    return file.path in deletable(actor, file.tree, [file.path])


def delete_file(actor: Actor, artifact_id: UUID, erase_steps: EraseSteps) -> None:
    """Delete every version at the file's path, with any zip that holds it, or the files that only this zip brought.

    The chosen file is deleted last, so after an interruption the person can delete it again.
    """
    chosen = find(Artifact.objects.visible_to(actor), artifact_id)
    topic = find(Topic.objects.visible_to(actor).select_related("team"), chosen.tree_id)
    if not may_delete(actor, chosen):
        raise Forbidden(_("Only whoever uploaded a file, or the owner of this workspace, can delete it."))
    files = chosen.tree.artifacts.all()
    paths = [*sorted(deletable(actor, chosen.tree, _related_paths(files, chosen.path))), chosen.path]
    uploaded = set(files.uploads().filter(path__in=paths).values_list("path", "sha256"))
    doomed = {}
    for task in Topic.objects.filter(goal__origin=topic, is_being_deleted=False).select_related("team"):
        copies = uploaded.intersection(task.tree.artifacts.uploads().values_list("path", "sha256"))
        doomed[task] = [path for path in paths if path in dict(copies)] if copies else []
    doomed = {one: its_paths for one, its_paths in {**doomed, topic: paths}.items() if its_paths}
    for one in doomed:
        expect_idle(one)
    for one, its_paths in doomed.items():
        _delete_in(actor, one, its_paths, erase_steps)


def deletable(actor: Actor, tree: Tree, paths: Collection[str]) -> set[str]:
    if actor.user_id in {tree.private_to_id, tree.workspace.owner_id}:
        return set(paths)
    uploads = tree.artifacts.uploads().filter(path__in=paths).values_list("path", flat=True)
    return set(uploads.filter(author_id=actor.id)) - set(uploads.exclude(author_id=actor.id))


def _related_paths(files: ArtifactQuerySet, path: str) -> set[str]:
    """For a zip, the files that no other upload has brought. For another file, the zips that hold a version of it."""
    uploaded = set(files.uploads().values_list("path", "sha256"))
    if not is_zip(path):
        return {one.path for one in files.filter(is_unpacked=True) if _contents(one, only=path) & uploaded}
    own, others = set[tuple[str, str]](), set[tuple[str, str]]()
    for zipped in files.filter(is_unpacked=True):
        (own if zipped.path == path else others).update(_contents(zipped))
    return {member for member, _sha256 in own & uploaded} - {member for member, _sha256 in others | (uploaded - own)}


def _contents(zipped: Artifact, only: str | None = None) -> set[tuple[str, str]]:
    """The path and the hash of each file in the zip."""
    found = set()
    with suppress(Refusal), Document(zipped).open() as file:
        tree = read_zip(zipped.path, file)
        for member in tree.entries.keys() & {only} if only else tree.entries:
            with tree.open(member) as content:
                found.add((member, Blob.of(content).sha256))
    return found


def _delete_in(actor: Actor, topic: Topic, paths: list[str], erase_steps: EraseSteps) -> None:
    files, began_at = Artifact.objects.filter(tree=topic.tree_id), timezone.now()
    names = {*paths, *files.filter(path__in=paths).values_list("sha256", flat=True)} - {""}
    # A patch holds the lines of the files that it changes.
    patch_ids = [
        one.id
        for one in files.filter(path=PATCH_PATH, deleted=False)
        if not patches.touched(Document(one).text or "").isdisjoint(paths)
    ]

    def erase_copies(turns: QuerySet[Turn]) -> None:
        ended = turns.exclude(state__in=Turn.LIVE)
        readers = [turn for (turn,) in in_batches(ended, 1) if erase_steps(turn, names)]
        excerpts.erase(topic, [*paths, *([PATCH_PATH] if patch_ids else [])], readers)

    erase_copies(topic.turns.all())
    remove_program_folders(topic)
    doomed = [files.filter(id__in=patch_ids)] if patch_ids else []
    stored = blobs.last_named(files.filter(path__in=paths), *doomed)
    doomed += (files.filter(path__in=batch) for batch in in_batches(paths, PATHS_DELETED_AT_ONCE))
    for (versions,) in in_batches(doomed, 1):
        _delete_versions(actor, topic.id, versions)
    # The topic was open until then, so a quick turn may have read the file meanwhile.
    if (latecomers := topic.turns.filter(ended_at__gte=began_at)).exists():
        erase_copies(latecomers)
    _judge_without_them(actor, topic.id)
    blobs.release(stored)
    empty_write_ahead_log()


@transaction.atomic
def _delete_versions(actor: Actor, topic_id: UUID, versions: ArtifactQuerySet) -> None:
    topic = lock_topic(actor, topic_id)
    expect_idle(topic)
    if versions.uploads().exists():
        topic.change(had_private_material=True)
    server, goal = Actor.server(actor.workspace_id), goal_of(topic)
    carriers = list(Message.objects.filter(attachments__in=versions).distinct().select_related("topic__team"))
    verdicts = list(goal.verdicts.filter(artifacts__in=versions).distinct()) if goal else []
    for verdict in verdicts:
        pinned = sorted(verdict.artifacts.filter(id__in=versions).values_list("path", flat=True))
        with translation.override(topic.language):
            note = _("{name} deleted {paths} after this verdict.").format(name=actor.name, paths=listed(pinned))
        verdict.change(notes=[*verdict.notes, note])
    for file in versions:
        data = {"id": file.id, "topic": topic.id, "path": file.path, "version": file.version}
        log.record(actor, "artifact.removed", data, topic.audience)
    versions.delete()
    forget_deleted(actor.workspace_id)
    for message in carriers:
        messages.announce(server, message, with_attachments=True)
    for verdict in verdicts:
        log.record(server, "verdict.updated", represent(VerdictSerializer, verdict), topic.audience)


@transaction.atomic
def _judge_without_them(actor: Actor, topic_id: UUID) -> None:
    """Judge a waiting goal again, so that it cannot be approved on deleted files.

    A goal that has ended is unchanged.
    """
    goal = goal_of(lock_topic(actor, topic_id))
    if goal is None:
        return
    goal.strategy.forget(goal)
    inspection = goal.inspection
    is_outdated = inspection and goal.status == Goal.Status.WAITING and not facts.is_current(inspection, goal)
    if is_outdated:
        state.judge_again(goal)
    goal.save()
    state.announce(Actor.server(actor.workspace_id), goal)
    if is_outdated:
        advance(goal)
