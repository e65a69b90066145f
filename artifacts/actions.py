"""Adding versions to a tree. The topic's actions lock and authorise, then call these."""

from collections.abc import Container, Iterable, Mapping
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.models import Artifact, Tree
from artifacts.paths import PATCH_PATH, READ_ONLY, BadPath
from artifacts.serializers import ArtifactSerializer
from artifacts.storage import Blob
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Conflict, NotFound
from yaoyao.core.limits import limits
from yaoyao.core.prepared import first, insert, prepared
from yaoyao.events import log


class UnseenVersion(Conflict):
    code = "unseen_version"
    message = gettext_lazy("{author} wrote version {version} of {path}. Read it first, or use another path.")


class NoSuchFile(NotFound):
    code = "no_such_file"
    message = gettext_lazy("There is no file {path}.")


class FileAndFolder(Conflict):
    code = "file_and_folder"
    message = gettext_lazy("{path} cannot be both a file and a folder. Use another path.")


def last_version(tree: Tree, path: str) -> Artifact | None:
    return first(_last_version(tree.id, path))


def current_version(tree: Tree, path: str) -> Artifact:
    artifact = last_version(tree, path)
    if artifact is None or artifact.deleted:
        raise NoSuchFile(path=path)
    return artifact


def add_version(
    actor: Actor, tree: Tree, path: str, blob: Blob | None, *, seen: Container[str] = (), **fields: Any
) -> Artifact:
    """Writes the blob at the path, or deletes the file if `blob` is None.

    An agent may replace only its own versions, or versions that it has seen.
    """
    if blob and actor.turn_id and path.startswith(f"{PATCH_PATH}/"):
        raise BadPath(_("{path} is the name of the server's patch, and cannot be a folder.").format(path=PATCH_PATH))
    if blob and actor.turn_id and READ_ONLY.match(path):
        raise BadPath(_("{path} can only be read. Write to a path in this topic, such as report.md.").format(path=path))
    last = last_version(tree, path)
    if last is None or last.deleted:
        if blob is None:
            raise NoSuchFile(path=path)
        known = _paths(tree.id)
        if len(known) >= limits.max_topic_files:
            limits.enforce("max_topic_files", tree.artifacts.newest().count() + 1, _("Too many files in the topic"))
        _expect_a_free_place(tree, path, known)
    elif actor.turn_id and last.author_id != actor.id and str(last.id) not in seen:
        raise UnseenVersion(author=last.author_name, version=last.version, path=path)
    elif blob and (last.sha256, last.turn_id, last.author_id) == (blob.sha256, actor.turn_id, actor.id):
        return last

    artifact = insert(next_version(actor, tree, path, blob, last, **fields))
    log.record(actor, "artifact.created", _as_event(artifact), tree.audience)
    return artifact


def expect_room(tree: Tree, paths: Iterable[str]) -> None:
    """Refuse these new files if the tree could not hold them all."""
    present = {*tree.artifacts.newest().values_list("path", flat=True), *paths}
    limits.enforce("max_topic_files", len(present), _("Too many files in the topic"))
    if clashes := present & {folder for path in present for folder in _folders_of(path)}:
        raise FileAndFolder(path=min(clashes))


def add_uploads(actor: Actor, tree: Tree, files: Mapping[str, Blob]) -> None:
    """Adds uploads like `add_version`, but in a few queries.

    Call `expect_room` first. An upload that is identical to the file's current uploaded version adds no new version.
    """
    last = {artifact.path: artifact for artifact in tree.artifacts.filter(path__in=files).order_by("version")}
    versions = [
        next_version(actor, tree, path, blob, last.get(path))
        for path, blob in files.items()
        if not (path in last and last[path].is_upload and last[path].sha256 == blob.sha256)
    ]
    for artifact in Artifact.objects.bulk_create(versions):
        log.record(actor, "artifact.created", _as_event(artifact), tree.audience)


def _expect_a_free_place(tree: Tree, path: str, known: list[str]) -> None:
    """Refuses a path that would make one name both a file and a folder, which no disk could hold."""
    folders = _folders_of(path)
    clashing = [other for other in known if other in folders or other.startswith(f"{path}/")]
    if clashing and (other := tree.artifacts.filter(path__in=clashing).newest().first()):
        raise FileAndFolder(path=min(path, other.path, key=len))


def _folders_of(path: str) -> list[str]:
    return [path[:at] for at, char in enumerate(path) if char == "/"]


def next_version(
    actor: Actor, tree: Tree, path: str, blob: Blob | None, last: Artifact | None, **fields: Any
) -> Artifact:
    return Artifact(
        tree=tree,
        path=path,
        version=last.version + 1 if last else 1,
        deleted=blob is None,
        sha256=blob.sha256 if blob else "",
        size_bytes=blob.size_bytes if blob else 0,
        author_id=actor.id,
        author_name=actor.name,
        turn_id=actor.turn_id,
        **fields,
    )


def _as_event(artifact: Artifact) -> dict[str, Any]:
    return {**represent(ArtifactSerializer, artifact), "topic": artifact.tree_id}


@prepared
def _last_version(tree_id: UUID, path: str) -> QuerySet[Artifact]:
    return Artifact.objects.filter(tree=tree_id, path=path).order_by("-version")[:1]


@prepared
def _paths(tree_id: UUID) -> QuerySet[Artifact, str]:
    """Every path that the tree has or had."""
    return Artifact.objects.filter(tree=tree_id).order_by().values_list("path", flat=True).distinct()
