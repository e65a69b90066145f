"""What a run hands to the Manager: the files of accepted work, and at the end the facts about them."""

import json
import mimetypes
from collections.abc import Iterator

from django.utils.translation import gettext as _

from artifacts.formats.text import SOURCE_SUFFIXES
from artifacts.models import Artifact
from artifacts.paths import PATCH_PATH
from runtimes.bundled.models import HostedRun
from runtimes.bundled.progress import Progress
from runtimes.protocol import events
from teams.goals.actions.patch import changed_paths
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.goals.sources import derivations_of
from teams.models import Fetch, Topic
from yaoyao.core.db import reread

MAX_BYTES_OF_DERIVATIONS = 400_000
_CAUSES: dict[str, str] = {
    Halt.BUDGET: "budget",
    Halt.MONTH: "budget",
    Halt.QUOTA: "quota",
    Halt.BLOCKED: "blocked",
    Halt.AUTHORITY_CHANGED: "blocked",
    Halt.STOPPED: "",
    **dict.fromkeys(
        [Halt.LEAD_WAITS, Halt.WAKES, Halt.NO_CHECK, "unreviewed", "unsettled", "regressed"], "needs_person"
    ),
}


def news(run: HostedRun, goal: Goal, progress: Progress) -> Iterator[events.ArtifactCreated]:
    everything = Artifact.objects.filter(tree=goal.topic_id)
    counted = goal.counted_versions().filter(turn__goal=goal) | everything.filter(is_summary=True)
    latest = {file.path: file for file in counted.order_by("version").select_related("turn__assignment")}
    if goal.execution_ended_at:
        latest.update({file.path: file for file in goal.files().filter(turn=None)})
    # Work that is being redone is unaccepted only temporarily. That becomes final only when the goal ends.
    is_final = goal.execution_ended_at is not None and goal.reason_code not in {Halt.FAILED, *_CAUSES}
    for path in sorted({*latest, *(progress.files if is_final else [])}):
        file = latest.get(path) or everything.uploads().filter(path=path).last()
        version = file.version if file else 0
        if version > progress.files.get(path, 0) or (is_final and version != progress.files.get(path, 0)):
            progress.files[path] = version
            yield _announcement(run, goal, file) if file and not file.deleted else _deletion(run, path)


def ending(run: HostedRun, goal: Goal, progress: Progress) -> events.StatusChanged:
    fetched = Fetch.objects.filter(turn__goal=goal).values_list("urls", flat=True)
    facts = {
        "result": goal.result,
        "packages": reread(Topic, goal.topic_id).packages,
        "fetched_urls": list(dict.fromkeys(url for urls in fetched for url in urls))[: events.MAX_URLS],
        "derivations": _derivations(goal),
    }
    if goal.status == Goal.Status.FAILED:
        return events.StatusChanged(runtime_status="failed", reason=goal.reason, **facts)
    if goal.reason_code in _CAUSES:
        cause = _CAUSES[goal.reason_code]
        return events.StatusChanged(runtime_status="stopped", reason=goal.reason, cause=cause, **facts)

    files = goal.deliverables
    if not (files or goal.result or goal.assignments.exists()):
        facts["result"] = _("The planner made no tasks, and wrote no file.")
    has_patch = any(file.path == PATCH_PATH for file in files)
    deliverable = events.Deliverable(
        artifact_type="code_patch" if has_patch else "document",
        has_deliverable=bool(files),
        summary_only=False,
        files_modified=changed_paths(goal),
        has_diff=has_patch,
        commit_sha="",
        artifact_ids=[str(file.id) for file in files if file.turn_id is None or file.turn_id != progress.earlier_turn],
    )
    return events.StatusChanged(runtime_status="completed", deliverable=deliverable, **facts)


def _derivations(goal: Goal) -> list[events.Derivation]:
    """The latest derivations that fit into a callback, in the order in which they were made."""
    found, room = {}, MAX_BYTES_OF_DERIVATIONS
    for one in derivations_of(goal).reverse()[: events.MAX_DERIVATIONS]:
        reported = events.Derivation(
            kind=one.kind, method=one.method, paths=[path[:255] for path, _hash in one.files], encoding=one.encoding
        )
        if (room := room - len(key := json.dumps(reported.as_json()))) >= 0:
            found[key] = reported
    return list(found.values())[::-1]


def _announcement(run: HostedRun, goal: Goal, file: Artifact) -> events.ArtifactCreated:
    work = file.turn.assignment if file.turn else None
    if file.is_summary:
        type = "summary"
    else:
        type = "code_patch" if file.path == PATCH_PATH else "source" if file.suffix in SOURCE_SUFFIXES else "document"
    return events.ArtifactCreated(
        artifact_id=str(file.id),
        artifact_type=type,
        title=file.name,
        path=file.path,
        summary=(work.summary if work else goal.result)[:300],
        uri=f"runtime://{run.id}/artifacts/{file.id}",
        mime_type=mimetypes.guess_type(file.name)[0] or "application/octet-stream",
        size_bytes=file.size_bytes,
        stage=(work.phase or "execution") if work else "delivery",
        checkpoint="artifact_ready",
        metadata=events.ArtifactMetadata(
            runtime_deployment_id=str(run.id),
            agent_role=file.author_name,
            content_hash=f"sha256:{file.sha256}",
            download_path=f"{run.path}/artifacts/{file.id}/content",
        ),
    )


def _deletion(run: HostedRun, path: str) -> events.ArtifactCreated:
    return events.ArtifactCreated(artifact_id=f"deletion-{run.emitted + 1}", path=path, deleted=True)
