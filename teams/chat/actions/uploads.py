"""A person's files: uploaded into the topic at once, or kept as drafts until their message is sent."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import PureWindowsPath
from uuid import UUID

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.actions import add_uploads, add_version, expect_room
from artifacts.archives import ZippedTree, is_zip, read_zip
from artifacts.models import Artifact, DraftFile
from artifacts.storage import Blob, open_blob, store
from teams.chat.actions import blobs
from teams.chat.actions.teams import expect_open, lock_topic
from teams.models import Topic
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits

FILES_IMPORTED_AT_ONCE = 20


@dataclass(frozen=True)
class Upload:
    path: str
    blob: Blob
    contents: ZippedTree | None


def checked(topic: Topic, file: File) -> Upload:
    """Validate an upload before storing it, so that a refused file leaves nothing behind."""
    expect_open(topic)
    limits.enforce("max_upload_bytes", file.size, _("Too many bytes in the upload"))
    path = paths.normalise(PureWindowsPath(file.name or "").name)
    contents = read_zip(path, file) if is_zip(path) else None
    expect_room(topic.tree, [path, *(contents.entries if contents else [])])
    return Upload(path, Blob.of(file), contents)


def import_zip(actor: Actor, topic_id: UUID, contents: ZippedTree) -> None:
    """Import a zip, a few files per transaction. After an interruption, the same zip adds only the missing files."""
    wanted = list(contents.entries)
    for start in range(0, len(wanted), FILES_IMPORTED_AT_ONCE):
        # Other writers can take the lock while this batch's blobs are stored.
        batch = {}
        for path in wanted[start : start + FILES_IMPORTED_AT_ONCE]:
            with contents.open(path) as file:
                batch[path] = store(file)
        with transaction.atomic():
            topic = lock_topic(actor, topic_id)
            expect_open(topic)
            add_uploads(actor, topic.tree, batch)


@transaction.atomic
def upload_file(actor: Actor, topic_id: UUID, path: str, blob: Blob) -> Artifact:
    topic = lock_topic(actor, topic_id)
    expect_open(topic)
    return add_version(actor, topic.tree, path, blob, is_unpacked=is_zip(path))


@transaction.atomic
def add_draft(actor: Actor, topic_id: UUID, path: str, blob: Blob) -> DraftFile:
    tree = lock_topic(actor, topic_id).tree
    limits.enforce("max_topic_files", drafts_of(actor).filter(tree=tree).count() + 1, _("Too many attachments"))
    return tree.drafts.create(owner_id=int(actor.id), path=path, sha256=blob.sha256, size_bytes=blob.size_bytes)


def drafts_of(actor: Actor) -> QuerySet[DraftFile]:
    return DraftFile.objects.filter(owner=actor.user_id or 0, tree__workspace=actor.workspace_id)


@transaction.atomic
def discard_draft(actor: Actor, draft_id: UUID) -> bool:
    """Returns whether there was such a draft."""
    lock(actor)
    found = drafts_of(actor).filter(id=draft_id)
    transaction.on_commit(partial(blobs.release, blobs.last_named(found)))
    return bool(found.delete()[0])


def prune_drafts() -> None:
    DraftFile.objects.filter(created_at__lt=timezone.now() - timedelta(days=limits.event_days)).delete()


def import_drafted_zips(
    actor: Actor, topic_id: UUID, attachments: Sequence[UUID], dry_run: Callable[[], object]
) -> None:
    """Call this before the message is sent, since a zip is too much for the message's own transaction.

    Colleagues see the files from the first batch on. So `dry_run` first sends the message, and that is rolled back.
    """
    drafts = drafts_of(actor).filter(tree=topic_id, id__in=attachments).order_by("created_at")
    zips = [draft for draft in drafts if is_zip(draft.path)] if attachments else []
    if not zips:
        return
    with transaction.atomic():
        dry_run()
        transaction.set_rollback(True)
    with ExitStack() as opened:
        trees = [read_zip(draft.path, opened.enter_context(open_blob(draft.sha256))) for draft in zips]
        expect_room(zips[0].tree, chain((draft.path for draft in drafts), *(tree.entries for tree in trees)))
        for tree in trees:
            import_zip(actor, topic_id, tree)


def attach(actor: Actor, topic: Topic, attachments: Sequence[UUID]) -> list[Artifact]:
    """The file versions to attach to a message. Any of the author's drafts among them become versions now."""
    limits.enforce("max_topic_files", len(attachments), _("Too many attachments"))
    files = list(topic.tree.artifacts.filter(id__in=attachments, deleted=False))
    drafts = drafts_of(actor).filter(tree=topic.tree_id, id__in=attachments).order_by("created_at")
    if len(files) + len(drafts) < len(set(attachments)):
        raise Invalid(_("Upload each attachment to this topic first."), field="attachments")
    for draft in drafts:
        blob = Blob(draft.sha256, draft.size_bytes)
        files.append(add_version(actor, topic.tree, draft.path, blob, id=draft.id, is_unpacked=is_zip(draft.path)))
    drafts.delete()
    return files
