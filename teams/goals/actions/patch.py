"""The patch of a goal that changes code. The server builds it, so it says what the files say."""

import re
from collections.abc import Iterable
from dataclasses import replace

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.actions import add_version, last_version
from artifacts.documents import SOURCE_SUFFIXES, Document
from artifacts.formats import patches
from artifacts.models import Artifact
from artifacts.storage import Blob, store
from teams.goals import facts
from teams.goals.findings import PATCH_PATH, Inspection
from teams.goals.models import Goal
from teams.goals.reach import Reach
from yaoyao.accounts.access import lock
from yaoyao.core import pulse
from yaoyao.core.actors import Actor
from yaoyao.core.limits import LimitExceeded
from yaoyao.core.text import one_line

Change = tuple[Artifact | None, Artifact | None]

_CODE = SOURCE_SUFFIXES - patches.SUFFIXES
_STEERS_TESTS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|sitecustomize\.py|(pytest|unittest)\.py)$"
)
_OF_TESTS = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|pytest\.ini|tox\.ini)$"
    r"|([._](test|spec)|Tests?)\.\w+$"
)


def inspect_goal(goal: Goal) -> tuple[list[Document], Inspection]:
    """Bring the patch up to date, then read the files and run the checks. Never call this inside a transaction."""
    reach = Reach(goal)
    baseline = _baseline(goal)
    has_source = any(file.suffix in _CODE for file in baseline.values())
    wants_patch = has_source or goal.expects == Goal.Expects.CODE or goal.is_hosted
    built, notes = _refresh(goal, reach, baseline) if wants_patch else (None, [])
    documents = facts.open_files(goal)
    inspection = facts.inspect(goal, documents, reach)
    # No test has run on what an agent's own patch would do to the person's code. But a patch is how a runtime may
    # deliver, so there it is only not enough where a command was meant to try it.
    must_be_tried = not goal.is_deployed or any(one.check and one.check.command for one in goal.criteria)
    by_hand = [one for one in documents if one.artifact.turn_id and one.artifact.suffix not in _CODE]
    untried = {one.path for one in by_hand if has_source and must_be_tried and one.artifact.sha256 != built}
    files = [
        file.model_copy(update={"is_source": False}) if file.path in untried else file for file in inspection.files
    ]
    return documents, inspection.model_copy(update={"notes": notes, "files": files})


def changed_paths(goal: Goal) -> list[str]:
    return list(_changes(_baseline(goal), goal.tree()))


def _baseline(goal: Goal) -> dict[str, Artifact]:
    return {file.path: file for file in Artifact.objects.filter(tree=goal.topic_id).uploads().working_copy()}


def _changes(baseline: dict[str, Artifact], tree: Iterable[Artifact]) -> dict[str, Change]:
    now = {file.path: file for file in tree}
    pairs = {path: (baseline.get(path), now.get(path)) for path in sorted({*baseline, *now} - {PATCH_PATH})}
    return {path: (old, new) for path, (old, new) in pairs.items() if (old and old.sha256) != (new and new.sha256)}


def _refresh(goal: Goal, reach: Reach, baseline: dict[str, Artifact]) -> tuple[str | None, list[str]]:
    """Returns the hash of the patch that it built, and what a reader should know."""
    expects_code = goal.expects == Goal.Expects.CODE
    changes = _changes(baseline, reach.tree)
    if unseen := _only_in_the_runtimes_patch(goal, changes):
        note = _("The patch is the runtime's own. No check has seen what it does to {paths}.")
        return None, [note.format(paths=one_line(", ".join(unseen), 400)), *_flags(changes)]
    if not any(_is_code(change, expects_code) for change in changes.values()):
        _publish(goal, None)
        return None, []
    try:
        blob = store(ContentFile(b"".join(_part(path, change) for path, change in changes.items())))
        _publish(goal, blob)
    except LimitExceeded as excess:
        _publish(goal, None)
        return None, [_("No patch was built. {why}").format(why=excess), *_flags(changes)]
    return blob.sha256, _flags(changes)


def _only_in_the_runtimes_patch(goal: Goal, changes: dict[str, Change]) -> list[str]:
    """A patch that was built from the files would lose these."""
    theirs = goal.files().filter(path=PATCH_PATH).exclude(turn=None).first() if goal.is_deployed else None
    return sorted(patches.touched(Document(theirs).text or "") - changes.keys()) if theirs else []


def _is_code(change: Change, expects_code: bool) -> bool:
    """New prose alone is not, or a README would pass for the code that was asked for."""
    old, new = change
    if old:
        return expects_code or old.suffix in _CODE
    return bool(new and new.suffix in _CODE and not Document(new).problem)


def _part(path: str, change: Change) -> bytes:
    pulse.beat()
    old, new = (Document(file).content() if file else None for file in change)
    return patches.between(path, old, new)


def _flags(changes: dict[str, Change]) -> list[str]:
    """The easiest way to make tests pass is to change them."""
    touched = {path: new for path, (old, new) in changes.items() if old and _OF_TESTS.search(path)}
    groups = {
        _("Existing tests were deleted: {paths}"): [path for path, new in touched.items() if not new],
        _("Existing tests were changed: {paths}"): [path for path, new in touched.items() if new],
        _("New files can change how tests run: {paths}"): [
            path for path, (old, _new) in changes.items() if not old and _STEERS_TESTS.search(path)
        ],
    }
    return [flag.format(paths=one_line(", ".join(paths), 400)) for flag, paths in groups.items() if paths]


@transaction.atomic
def _publish(goal: Goal, blob: Blob | None) -> None:
    server = replace(Actor.server(goal.workspace_id), name="Yaoyao")
    lock(server)
    last = last_version(goal.topic.tree, PATCH_PATH)
    if goal.is_deployed and blob and last and last.sha256 == blob.sha256 and not (last.is_summary or last.is_upload):
        return
    # With nothing to put in its place, a patch that an agent wrote by hand stays.
    if blob or (last and not last.deleted and not last.author_id):
        add_version(server, goal.topic.tree, PATCH_PATH, blob)
