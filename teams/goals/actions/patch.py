"""The patch of a goal that changes code. The server builds the patch, so it always matches the files."""

from collections.abc import Iterable
from dataclasses import replace

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.actions import FileAndFolder, add_version, last_version
from artifacts.documents import Document
from artifacts.formats import patches
from artifacts.formats.text import SOURCE_SUFFIXES
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from artifacts.scripts import build_scripts
from artifacts.storage import Blob, store
from teams.goals.models import Goal
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

Change = tuple[Artifact | None, Artifact | None]

CODE_SUFFIXES = SOURCE_SUFFIXES - patches.SUFFIXES


def changed_paths(goal: Goal) -> list[str]:
    return list(changes_between(goal.uploads(), goal.tree()))


def changes_between(uploads: Iterable[Artifact], tree: Iterable[Artifact]) -> dict[str, Change]:
    then, now = ({file.path: file for file in files} for files in (uploads, tree))
    pairs = {path: (then.get(path), now.get(path)) for path in sorted({*then, *now} - {PATCH_PATH})}
    return {path: (old, new) for path, (old, new) in pairs.items() if (old and old.sha256) != (new and new.sha256)}


def refresh(goal: Goal, changes: dict[str, Change]) -> tuple[str | None, list[str]]:
    """Rebuild the goal's patch. Returns the hash of the patch that was built, and notes for the reader."""
    if unseen := _only_in_the_runtimes_patch(goal, changes):
        note = _("The patch is the runtime's own. No check has seen what it does to {paths}.")
        return None, [note.format(paths=one_line(", ".join(unseen), 400))]
    expects_code, new = (
        goal.expects == Goal.Expects.CODE,
        [Document(now) for old, now in changes.values() if now and not old],
    )
    scripts = set() if expects_code else build_scripts(new, (criterion.text for criterion in goal.criteria))
    if not any(_is_code(change, expects_code) for path, change in changes.items() if path not in scripts):
        _publish(goal, None)
        return None, []
    try:
        blob = store(ContentFile(b"".join(diff_of(path, change) for path, change in changes.items())))
        _publish(goal, blob)
    except (LimitExceeded, FileAndFolder) as refusal:
        _publish(goal, None)
        return None, [_("No patch was built. {why}").format(why=refusal)]
    return blob.sha256, []


def _only_in_the_runtimes_patch(goal: Goal, changes: dict[str, Change]) -> list[str]:
    """The paths that only the runtime's own patch changes. A patch built from the files would lose those changes."""
    theirs = goal.files().filter(path=PATCH_PATH).exclude(turn=None).first() if goal.strategy.accepts_patches else None
    return sorted(patches.touched(Document(theirs).text or "") - changes.keys()) if theirs else []


def _is_code(change: Change, expects_code: bool) -> bool:
    """Whether a change counts as code. New prose does not, or a README could pass for the requested code."""
    old, new = change
    if old:
        return expects_code or old.suffix in CODE_SUFFIXES
    return bool(new and new.suffix in CODE_SUFFIXES and not Document(new).problem)


def diff_of(path: str, change: Change) -> bytes:
    heartbeat.beat()
    old, new = (Document(file).content() if file else None for file in change)
    return patches.between(path, old, new)


@transaction.atomic
def _publish(goal: Goal, blob: Blob | None) -> None:
    server = replace(Actor.server(goal.workspace_id), name="Yaoyao")
    lock(server)
    last = last_version(goal.topic.tree, PATCH_PATH)
    if (
        goal.strategy.accepts_patches
        and blob
        and last
        and last.sha256 == blob.sha256
        and not (last.is_summary or last.is_upload)
    ):
        return
    # With nothing to put in its place, a patch that an agent wrote by hand stays.
    if blob or (last and not last.deleted and not last.author_id):
        add_version(server, goal.topic.tree, PATCH_PATH, blob)
