"""The slow part of taking in an event, done before its transaction: copying an artifact."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from django.core.files import File

from artifacts import paths
from artifacts.formats import patches
from artifacts.formats.text import SOURCE_SUFFIXES
from artifacts.storage import Blob, store
from runtimes.protocol import wire
from runtimes.protocol.client import Runtime
from runtimes.protocol.events import ArtifactCreated
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.punctuation import without_full_stop
from yaoyao.core.text import one_line

_PATCH_OPENINGS = (b"diff ", b"--- ", b"From ", b"Index: ")


@dataclass(frozen=True)
class Copy:
    path: str
    blob: Blob | None = None
    refusal: str = ""


def copy_of(runtime: Runtime, artifact: ArtifactCreated, *, is_last_try: bool) -> Copy:
    """Copy an artifact from the runtime. Raises Unreachable if a retry may succeed."""
    path = artifact.path or artifact.artifact_id
    try:
        path = paths.normalise(path)
        if artifact.deleted:
            return Copy(path)
        with runtime.download(artifact) as file:
            if _is_unnamed_patch(artifact, path, file.read(16)):
                path = paths.normalise(f"{path}.patch")
            return Copy(path, store(File(file, path)))
    except (wire.Rejected, wire.Unreachable, paths.BadPath, LimitExceeded) as refusal:
        # A runtime that takes no connection is dead, which is no fault of this file.
        if isinstance(refusal, wire.NotConnected if is_last_try else wire.Unreachable):
            raise
        return Copy(one_line(path, paths.MAX_LENGTH), refusal=without_full_stop(refusal))


def _is_unnamed_patch(artifact: ArtifactCreated, path: str, opening: bytes) -> bool:
    """Whether the artifact is a patch whose name, such as "Backend delivery", would not be recognised as a patch's."""
    is_named = PurePosixPath(path).suffix.lower() in SOURCE_SUFFIXES | patches.SUFFIXES
    return artifact.artifact_type == "code_patch" and not is_named and opening.lstrip().startswith(_PATCH_OPENINGS)
