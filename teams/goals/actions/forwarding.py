"""Taking a person's request and files from the chat in which they asked to the topic of the goal."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from artifacts.actions import add_uploads, add_version, expect_room
from artifacts.models import Artifact, ArtifactQuerySet
from artifacts.storage import Blob
from teams.chat.actions import messages, teams
from teams.chat.actions.uploads import FILES_IMPORTED_AT_ONCE
from teams.goals.models import Goal
from teams.models import Message, Team, Topic, Turn
from teams.turns.actions import turns
from yaoyao.core.punctuation import listed
from yaoyao.core.text import one_line
from yaoyao.process.batches import in_batches


@dataclass(frozen=True)
class Selection:
    attached: dict[str, Artifact]
    withheld: set[str]
    """The paths of earlier attachments, which stay in a direct chat."""
    uploads: ArtifactQuerySet
    """All the versions that may go along, with those that came out of zips."""


def forward_request(turn: Turn, topic: Topic, request: str) -> None:
    """Post the request in the goal's topic, with the person's attachments, and say where to watch."""
    selection, carrier = _select(turn, topic.team), replace(turn.actor, turn_id=None)
    # The files stay uploads, so they are never deliverables.
    files = [
        add_version(carrier, topic.tree, path, _blob(file), is_unpacked=file.is_unpacked)
        for path, file in selection.attached.items()
    ]
    messages.append(turn.actor, topic, text=request, attachments=files, turn_id=None)
    started = _("“{title}” was started in {team}. Its result comes back here when it is finished.")
    messages.notify(turn.topic, started.format(title=topic.title, team=topic.team.name), task=topic, outcome="started")
    if kept := sorted(selection.withheld - selection.attached.keys()):
        notice = _("Your earlier files stay private: {paths}. Attach them in the task if the team needs them.")
        messages.notify(turn.topic, notice.format(paths=one_line(listed(kept), 300)))


def forward_zip_contents(turn: Turn, dry_run: Callable[[], Goal]) -> None:
    """Call this before the goal starts or resumes, since a repository is too much for that one transaction.

    `dry_run` starts or resumes the goal, and is rolled back. So a request that would be refused copies nothing.
    """
    if not turn.topic.tree.artifacts.filter(is_unpacked=True).exists():
        return
    with transaction.atomic():
        turns.expect_authority(turns.hold_again(turn))
        planned = dry_run().topic
        selection = _select(turn, planned.team)
        transaction.set_rollback(True)
    if planned.id == turn.topic_id or not any(file.is_unpacked for file in selection.attached.values()):
        return
    files = {file.path: _blob(file) for file in selection.uploads.working_copy() if file.path not in selection.attached}
    with transaction.atomic():
        turns.hold_again(turn)
        tree = teams.ensure_topic(turn.actor, planned.team_id, planned.id, planned.title).tree
        expect_room(tree, files)
    for batch in in_batches(files.items(), FILES_IMPORTED_AT_ONCE):
        with transaction.atomic():
            turns.hold_again(turn)
            add_uploads(replace(turn.actor, turn_id=None), tree, dict(batch))


def _select(turn: Turn, team: Team) -> Selection:
    """Select the files to forward: those that were not already forwarded to an earlier goal."""
    last_task = turn.topic.messages.filter(kind=Message.Kind.NOTICE, outcome="started", created_at__lt=turn.created_at)
    since = last_task.order_by("-number").values_list("number", flat=True).first() or 0
    sent = turn.topic.messages.filter(author_kind="person", number__range=(since, turn.window_end or 0))
    uploads, withheld = turn.topic.tree.artifacts.uploads(), {}
    # Colleagues can read the goal's topic, so only the files that came with the request leave a direct chat.
    if turn.topic.team.is_direct and team.workspace.people.count() > 1:
        earlier = turn.topic.messages.filter(author_kind="person", number__lt=min(turn.triggers))
        if last := earlier.order_by("-number").first():
            withheld = _attached_to(sent.filter(number__lte=last.number))
            sent, uploads = sent.filter(number__gt=last.number), uploads.filter(created_at__gt=last.created_at)
    return Selection(_attached_to(sent), set(withheld), uploads)


def _attached_to(sent: QuerySet[Message]) -> dict[str, Artifact]:
    sent = sent.order_by("number").prefetch_related("attachments")
    return {file.path: file for message in sent for file in message.attachments.all() if file.is_upload}


def _blob(file: Artifact) -> Blob:
    return Blob(file.sha256, file.size_bytes)
