"""The slow part of taking in an event, done before its transaction: copying an artifact, or finding quotes."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from django.core.files import File

from artifacts import paths
from artifacts.documents import SOURCE_SUFFIXES
from artifacts.formats import patches
from artifacts.storage import Blob, store
from runtimes.manager.models import Run
from runtimes.protocol import wire
from runtimes.protocol.client import Runtime
from runtimes.protocol.events import ArtifactCreated, StatusChanged
from teams.goals import facts
from teams.goals.actions import finish, state
from teams.goals.criteria import Criterion
from teams.goals.findings import Evidence
from yaoyao.core.errors import Refusal
from yaoyao.core.joining import unstopped
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.text import one_line

_PATCH_OPENINGS = (b"diff ", b"--- ", b"From ", b"Index: ")


@dataclass(frozen=True)
class Copy:
    path: str
    blob: Blob | None = None
    refusal: str = ""


@dataclass
class Testimony:
    """A runtime's evidence, each piece with the criterion that it was given for."""

    found: list[tuple[Criterion, Evidence]] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def copy_of(runtime: Runtime, artifact: ArtifactCreated, *, is_last_try: bool) -> Copy:
    """Raises Unreachable if another try may do better."""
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
        return Copy(one_line(path, paths.MAX_LENGTH), refusal=unstopped(refusal))


def testimony_in(run: Run, ending: StatusChanged) -> Testimony:
    testimony = Testimony()
    if not ending.evidence:
        return testimony
    goal = state.load_goal(run.deployment.goal_id)
    sent = [Criterion(**one, author="person") for one in run.plan["orchestration_plan"]["criteria"]]
    valid = {document.path: document for document in facts.open_files(goal) if not document.problem}
    for given in ending.evidence:
        try:
            evidence = finish.verified(
                finish.Quote(**given.model_dump()), sent, valid, "runtime", goal.get_mode_display()
            )
        except Refusal as refusal:
            testimony.refused.append(str(refusal))
        else:
            testimony.found += [(sent[given.index], evidence)] if evidence else []
    return testimony


def _is_unnamed_patch(artifact: ArtifactCreated, path: str, opening: bytes) -> bool:
    """A title such as "Backend delivery" would not be opened as a patch."""
    is_named = PurePosixPath(path).suffix.lower() in SOURCE_SUFFIXES | patches.SUFFIXES
    return artifact.artifact_type == "code_patch" and not is_named and opening.lstrip().startswith(_PATCH_OPENINGS)
