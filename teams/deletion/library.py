"""Deleting library files for good."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.library.models import LibraryFile
from artifacts.models import Artifact, Tree
from teams.chat.actions import blobs
from teams.deletion.excerpts import forget_deleted
from teams.deletion.files import PATHS_DELETED_AT_ONCE, deletable
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.db import empty_write_ahead_log, find
from yaoyao.core.errors import Forbidden, NotFound
from yaoyao.events import log
from yaoyao.process.batches import in_batches


def delete_library_file(actor: Actor, file_id: UUID) -> None:
    """Deletes every version at the file's path."""
    file = find(LibraryFile.objects.visible_to(actor), file_id)
    _delete(actor, {file.tree: {file.path}})


def delete_library_folder(actor: Actor, folder: str) -> None:
    doomed: dict[Tree, set[str]] = {}
    for file in LibraryFile.objects.visible_to(actor).in_folder(folder).select_related("tree"):
        doomed.setdefault(file.tree, set()).add(file.path)
    if not (folder.strip("/") and doomed):
        raise NotFound
    _delete(actor, doomed)


def _delete(actor: Actor, doomed: dict[Tree, set[str]]) -> None:
    if actor.kind != "admin" and any(deletable(actor, tree, paths) != paths for tree, paths in doomed.items()):
        raise Forbidden(_("Only whoever uploaded a file, or the owner of this workspace, can delete it."))
    for tree, paths in doomed.items():
        for batch in in_batches(sorted(paths), PATHS_DELETED_AT_ONCE):
            stored = blobs.last_named(Artifact.objects.filter(tree=tree, path__in=batch))
            _delete_versions(actor, tree, batch)
            blobs.release(stored)
    empty_write_ahead_log()


@transaction.atomic
def _delete_versions(actor: Actor, tree: Tree, paths: list[str]) -> None:
    lock(actor)
    versions = Artifact.objects.filter(tree=tree, path__in=paths)
    for file in versions.newest():
        log.record(actor, "library_file.removed", {"id": file.id, "path": file.path}, tree.audience)
    versions.delete()
    forget_deleted(actor.workspace_id)
