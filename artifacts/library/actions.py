"""Adding files to a library. `teams/deletion/library.py` deletes them."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from artifacts import paths
from artifacts.actions import next_version
from artifacts.archives import is_zip, read_zip
from artifacts.library.models import tree_id_of
from artifacts.library.serializers import LibraryFileSerializer
from artifacts.models import Artifact, Tree
from artifacts.storage import Blob, store
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.events import log
from yaoyao.jobs import jobs

FILES_ADDED_AT_ONCE = 20
MAX_PATH_CHARS = 240
# What systems and office programs leave in a folder.
_NOT_A_DOCUMENT = re.compile(r"(^|/)(\.|~\$|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)


@dataclass(frozen=True)
class Added:
    files: list[Artifact]
    skipped: int = 0


def upload(actor: Actor, file: File, *, folder: str = "", private: bool = False) -> Added:
    """Adds a file, or the files of a zip. Those go into `folder`, or else into a folder that is named like the zip."""
    limits.enforce("max_upload_bytes", file.size, _("Too many bytes in the upload"))
    name = PureWindowsPath(file.name or "").name
    if not is_zip(name):
        path = _path_in(folder, name)
        if not file.size:
            raise Invalid(_("{path} is empty.").format(path=path), field="file")
        _expect_room(actor, [path], private)
        return Added(add_files(actor, {path: store(file)}, private=private))

    zipped = read_zip(name, file)
    documents = [path for path, entry in zipped.entries.items() if entry.file_size and not _NOT_A_DOCUMENT.search(path)]
    places = {path: _path_in(folder or zipped.folder or name[: -len(".zip")], path) for path in documents}
    if not places:
        raise Invalid(_("{name} holds no file to add.").format(name=name), field="file")
    _expect_room(actor, list(places.values()), private)
    added = []
    # After an interruption, the same zip adds only the missing files.
    for start in range(0, len(documents), FILES_ADDED_AT_ONCE):
        batch = {}
        for path in documents[start : start + FILES_ADDED_AT_ONCE]:
            with zipped.open(path) as content:
                batch[places[path]] = store(content)
        added += add_files(actor, batch, private=private)
    return Added(added, zipped.skipped + len(zipped.entries) - len(documents))


def copy_in(actor: Actor, folder: str, files: list[Artifact], *, private: bool) -> Added:
    """Adds copies of a topic's files, which stay if the topic is deleted."""
    blobs = {_path_in(folder, file.path): Blob(file.sha256, file.size_bytes) for file in files}
    _expect_room(actor, list(blobs), private)
    return Added(add_files(actor, blobs, private=private))


@transaction.atomic
def add_files(actor: Actor, blobs: Mapping[str, Blob], *, private: bool) -> list[Artifact]:
    """Returns the newest version of each path. A file that is the same as its newest version adds none."""
    lock(actor)
    owner = actor.user_id if private else None
    fields = {"workspace_id": actor.workspace_id, "private_to_id": owner, "is_library": True}
    tree = Tree.objects.get_or_create(id=tree_id_of(actor.workspace_id, owner), defaults=fields)[0]
    newest = {file.path: file for file in tree.artifacts.filter(path__in=blobs).order_by("version")}
    versions = [
        next_version(actor, tree, path, blob, newest.get(path))
        for path, blob in blobs.items()
        if path not in newest or newest[path].sha256 != blob.sha256
    ]
    for file in Artifact.objects.bulk_create(versions):
        newest[file.path] = file
        log.record(actor, "library_file.saved", represent(LibraryFileSerializer, file), tree.audience)
    Workspace.objects.note_new_knowledge(actor.workspace_id)
    jobs.mark_due("index")
    return [newest[path] for path in blobs]


def _expect_room(actor: Actor, new_paths: list[str], private: bool) -> None:
    files = Artifact.objects.filter(tree=tree_id_of(actor.workspace_id, actor.user_id if private else None), version=1)
    if files.count() + len(new_paths) > limits.max_library_files:
        present = {*files.values_list("path", flat=True), *new_paths}
        limits.enforce("max_library_files", len(present), _("Too many files in the library"))


def _path_in(folder: str, name: str) -> str:
    path = posixpath.join(folder.strip(), name)
    if len(path) > MAX_PATH_CHARS or not paths.is_normal(path := _normalised(path)):
        message = _("“{path}” cannot be a path in the library. Use at most {n} characters, and no “..”.")
        raise Invalid(message.format(path=one_line(path, 80), n=MAX_PATH_CHARS), field="folder")
    return path


def _normalised(path: str) -> str:
    try:
        return paths.normalise(path)
    except paths.BadPath:
        return path
