"""Adding versions to a tree. The topic's actions lock and authorise, then call these."""

from collections.abc import Container

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.models import Artifact, Tree
from artifacts.serializers import ArtifactSerializer
from artifacts.storage import Blob
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Conflict, NotFound
from yaoyao.core.limits import limits
from yaoyao.events import log


class UnseenVersion(Conflict):
    code = "unseen_version"
    message = gettext_lazy("{author} wrote version {version} of {path}. Read it first, or use another path.")


class NoSuchFile(NotFound):
    code = "no_such_file"
    message = gettext_lazy("There is no file {path}.")


def last_version(tree: Tree, path: str) -> Artifact | None:
    return tree.artifacts.filter(path=path).order_by("-version").first()


def current_version(tree: Tree, path: str) -> Artifact:
    artifact = last_version(tree, path)
    if artifact is None or artifact.deleted:
        raise NoSuchFile(path=path)
    return artifact


def add_version(actor: Actor, tree: Tree, path: str, blob: Blob | None, *, seen: Container[str] = ()) -> Artifact:
    """Write the blob at the path; no blob deletes it. An agent replaces only its own versions, or ones it has seen."""
    last = last_version(tree, path)
    if last is None or last.deleted:
        if blob is None:
            raise NoSuchFile(path=path)
        if tree.artifacts.count() >= limits.max_topic_files:
            limits.enforce("max_topic_files", tree.artifacts.newest().count() + 1, _("Too many files in the topic"))
    elif actor.turn_id and last.author_id != actor.id and str(last.id) not in seen:
        raise UnseenVersion(author=last.author_name, version=last.version, path=path)
    elif blob and (last.sha256, last.turn_id, last.author_id) == (blob.sha256, actor.turn_id, actor.id):
        return last

    artifact = tree.artifacts.create(
        path=path,
        version=last.version + 1 if last else 1,
        deleted=blob is None,
        sha256=blob.sha256 if blob else "",
        size_bytes=blob.size_bytes if blob else 0,
        author_id=actor.id,
        author_name=actor.name,
        turn_id=actor.turn_id,
    )
    log.record(actor, "artifact.created", {**represent(ArtifactSerializer, artifact), "topic": tree.id}, tree.audience)
    return artifact
