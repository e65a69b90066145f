"""Deleting a file for good: every version, its bytes, and the copies that the server made of it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from artifacts.archives import ZippedTree
from artifacts.documents import CANNOT_READ, Document
from artifacts.formats import patches
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from artifacts.storage import Blob
from teams.actions import blobs, messages
from teams.actions.teams import lock_topic
from teams.goals import conductors, facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.chat import goal_of
from teams.goals.actions.topics import expect_idle, remove_program_folders
from teams.goals.models import Goal
from teams.goals.serializers import VerdictSerializer
from teams.models import Message, Topic, Turn
from yaoyao.core.actors import Actor
from yaoyao.core.batches import in_batches
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Forbidden, Refusal
from yaoyao.core.joining import listed
from yaoyao.events import log
from yaoyao.events.models import Event, Receipt

PATHS_DELETED_AT_ONCE = 20

EraseSteps = Callable[[Turn, Collection[str]], None]
"""Given a turn and the files' paths and hashes. Saved steps belong to the runtimes, a layer above this one."""


def may_delete(actor: Actor, file: Artifact) -> bool:
    uploaders = Artifact.objects.filter(tree=file.tree_id, path=file.path).uploads().values_list("author_id", flat=True)
    return actor.user_id in {file.tree.private_to_id, file.tree.workspace.owner_id} or set(uploaders) == {actor.id}


def delete_file(actor: Actor, artifact_id: UUID, erase_steps: EraseSteps) -> None:
    """Every version at this one's path. A zip takes along the files that it brought, and a file the zip that holds it.

    The chosen file goes last, so after an interruption the person can delete it again.
    """
    chosen = find(Artifact.objects.visible_to(actor), artifact_id)
    topic = find(Topic.objects.visible_to(actor).select_related("team"), chosen.tree_id)
    versions = Artifact.objects.filter(tree=chosen.tree_id, path=chosen.path)
    if not may_delete(actor, chosen):
        raise Forbidden(_("Only whoever uploaded a file, or the owner of this workspace, can delete it."))
    copies = versions.uploads().values("sha256")
    passed_on = Topic.objects.filter(
        goal__origin=topic, tree__artifacts__path=chosen.path, tree__artifacts__sha256__in=copies
    )
    topics = [*passed_on.distinct(), topic]
    for one in topics:
        expect_idle(one)
    for one in topics:
        _delete_in(actor, one, chosen.path, erase_steps)


def _delete_in(actor: Actor, topic: Topic, path: str, erase_steps: EraseSteps) -> None:
    files = Artifact.objects.filter(tree=topic.tree_id)
    paths = [*sorted(set(_related_paths(files, path)) - {path}), path]
    hashes = set(files.filter(path__in=paths).values_list("sha256", flat=True))
    for (turn,) in in_batches(topic.turns.all(), 1):
        erase_steps(turn, {*paths, *hashes} - {""})
    # A patch holds the lines of the files that it changes.
    patch_ids = [
        one.id
        for one in files.filter(path=PATCH_PATH, deleted=False)
        if not patches.touched(Document(one).text or "").isdisjoint(paths)
    ]
    _erase_quotations(topic, [*paths, *([PATCH_PATH] if patch_ids else [])])
    remove_program_folders(topic)
    doomed = [files.filter(id__in=patch_ids)] if patch_ids else []
    stored = blobs.last_named(files.filter(path__in=paths), *doomed)
    doomed += (files.filter(path__in=batch) for batch in in_batches(paths, PATHS_DELETED_AT_ONCE))
    for (versions,) in in_batches(doomed, 1):
        _delete_versions(actor, topic.id, versions)
    _judge_without_them(actor, topic.id)
    blobs.release(stored)


def _related_paths(files: QuerySet[Artifact], path: str) -> Iterator[str]:
    uploaded = set(files.filter(turn=None).values_list("path", "sha256"))
    for zipped in files.filter(is_unpacked=True):
        with suppress(Refusal, *CANNOT_READ), Document(zipped).open() as file:
            contents = ZippedTree(zipped.path, file)
            for member in contents.entries if zipped.path == path else contents.entries.keys() & {path}:
                with contents.open(member) as content:
                    if (member, Blob.of(content).sha256) in uploaded:
                        yield from (member, zipped.path)


def _erase_quotations(topic: Topic, paths: Collection[str]) -> None:
    """The reviewer quotes the files, and each event and receipt of the goal repeats its findings."""
    if (goal := goal_of(topic)) is None:
        return
    workspace, goal_id = goal.workspace_id, str(goal.id)
    copies: list[tuple[QuerySet, str]] = [
        (goal.verdicts.all(), "criteria"),
        (Event.objects.filter(Q(data__id=goal_id) | Q(data__goal=goal_id), workspace=workspace), "data"),
        (Receipt.objects.filter(result__id=goal_id, workspace=workspace), "result"),
    ]
    for rows, field in copies:
        for key, value in list(rows.values_list("pk", field)):
            if (erased := _without_quotations(value, paths)) != value:
                rows.model.objects.filter(pk=key).update(**{field: erased})
    goal.evidence_set.filter(path__in=paths).update(quote="")
    goal.command_results.all().delete()


def _without_quotations(value: Any, paths: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_without_quotations(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    if "quote" in value and value.get("path") in paths:
        return {**value, "quote": ""}
    return {key: _without_quotations(item, paths) for key, item in value.items()}


@transaction.atomic
def _delete_versions(actor: Actor, topic_id: UUID, versions: QuerySet[Artifact]) -> None:
    topic = lock_topic(actor, topic_id)
    expect_idle(topic)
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
    for message in carriers:
        messages.announce(server, message, with_attachments=True)
    for verdict in verdicts:
        log.record(server, "verdict.updated", represent(VerdictSerializer, verdict), topic.audience)


@transaction.atomic
def _judge_without_them(actor: Actor, topic_id: UUID) -> None:
    """A goal that waits for a person must not be approved on files that are gone. One that has ended stays as it is."""
    goal = goal_of(lock_topic(actor, topic_id))
    if goal is None:
        return
    if goal.is_deployed:
        conductors.manager().forget(goal)
    inspection = goal.inspection
    is_outdated = inspection and goal.status == Goal.Status.WAITING and not facts.is_current(inspection, goal)
    if is_outdated:
        state.judge_again(goal)
    goal.save()
    state.announce(Actor.server(actor.workspace_id), goal)
    if is_outdated:
        advance(goal)
