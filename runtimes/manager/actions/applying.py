"""What each event means for the run, the chat and the goal. Events come here in sequence, and once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid5

from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.actions import add_version, last_version
from runtimes.manager.actions.ending import end_run
from runtimes.manager.actions.runs import SPENT, Held, holding, redacted
from runtimes.manager.archiving import Copy
from runtimes.manager.models import Archive, Callback, Relay, Run
from runtimes.protocol import events
from teams.chat.actions import messages
from teams.goals.check_context import adopt_packages
from teams.goals.models import Goal
from teams.models import Fetch
from teams.models.usage import Usage, this_month
from teams.turns.actions import questions, turns
from teams.usage import spending
from teams.usage.budgets import ALERT_AT
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import reread
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.core.punctuation import without_full_stop
from yaoyao.core.text import one_line
from yaoyao.events import log

TOLD_IN_CHAT = {
    "phase.changed": "",
    "task.completed": "accepted",
    "task.failed": "sent_back",
    "agent.failed": "failed",
}
"""Each with the outcome of its notice."""
_PROSE = {
    *("message", "reason", "result", "summary", "title", "question", "tool"),
    *("agent", "from_agent", "to_agent", "role", "phase", "phases", "tool_calls"),
}


@dataclass
class Report:
    """A runtime's event, with its payload parsed."""

    sequence: int
    type: str
    at: datetime
    payload: events.Payload | None
    copy: Copy | None = None

    @classmethod
    def of(cls, run: Run, callback: Callback) -> "Report":
        type, payload = callback.body["event_type"], callback.body.get("payload") or {}
        # Use the time of arrival: a runtime's clock may be wrong, and a heartbeat counts only once it has arrived.
        return cls(
            callback.sequence, type, callback.received_at, events.content_of(type, _redacted(run, type, payload))
        )


def apply(run: Run, reports: Sequence[Report]) -> None:
    with holding(run) as held:
        if reports[0].sequence != run.applied + 1:
            return
        # Usage is cumulative, so the highest figures cover all the events. They are charged even after the run has
        # ended.
        if totals := [one.payload.usage for one in reversed(reports) if one.payload and one.payload.usage]:
            _charge(held, max(totals, key=lambda total: total.model_cost_usd or 0))
            _charge(held, max(totals, key=lambda total: total.model_tokens))
        for report in reports:
            if payload := report.payload:
                if run.is_live:
                    _take(held, report, payload)
                if isinstance(payload, events.StatusChanged) and run.runtime_status not in events.FINAL:
                    run.runtime_status = payload.runtime_status
        progress: dict[str, Any] = {
            "applied": reports[-1].sequence,
            "runtime_status": run.runtime_status,
            "heard_at": timezone.now(),
        }
        # Events show that the runtime is alive, but not that a pending answer can reach it.
        if run.is_live and not run.answers_owed().exists():
            progress.update(failures=0, retry_at=None)
            held.board.trouble = ""
        run.change(**progress)
        if run.is_live and totals:
            held.keep_to_budget()


def takes_files(run: Run) -> bool:
    """Whether the run may still deliver files. After a stop it may not, unless a spent budget caused the stop."""
    return run.is_live and (not run.is_stopping or Goal.objects.filter(turns=run.turn, halt__in=SPENT).exists())


def _take(held: Held, report: Report, payload: events.Payload) -> None:
    _note_fetches(held, payload.fetched_urls)
    _note_derivations(held, payload.derivations)
    if payload.packages:
        adopt_packages(held.goal.topic, payload.packages)
    text = held.board.take(report.type, payload, report.at)
    if text and report.type in TOLD_IN_CHAT and not held.run.is_stopping:
        messages.notify(held.goal.topic, text, outcome=TOLD_IN_CHAT[report.type])
    match payload:
        case events.ArtifactCreated() if report.copy and takes_files(held.run):
            _archive(held, payload, report.copy, report.at)
        case events.ApprovalRequested() if not held.run.is_stopping:
            _ask(held, payload)
        case events.Note() if report.type == "budget.alert":
            _pass_on_alert(held, text)
        case events.StatusChanged() if events.is_final(payload):
            end_run(held, payload)


def _charge(held: Held, total: events.Usage) -> None:
    turn = held.run.turn
    tokens = max(0, total.model_tokens - turn.usage.total_tokens)
    output = min(tokens, max(0, total.output_tokens - turn.output_tokens))
    cost = _rise(turn.known_cost_usd, total.model_cost_usd or 0)
    # Cached and aborted tokens are parts of the total, so they cannot grow by more than the total did.
    cached = min(tokens - output, max(0, total.cached_tokens - turn.cached_tokens))
    aborted = min(tokens - cached, max(0, total.aborted_tokens - turn.aborted_tokens))
    cached_cost = min(cost, _rise(turn.cached_cost_usd, total.cached_cost_usd))
    aborted_cost = min(cost - cached_cost, _rise(turn.aborted_cost_usd, total.aborted_cost_usd))
    is_unpriced = total.model_cost_usd is None and (tokens > 0 or turn.unpriced_calls > 0)
    # A cumulative cost covers the tokens that came with none, unless they were charged to another month.
    is_unpriced |= turn.unpriced_calls > 0 and turn.created_at.date() < this_month()
    calls, unpriced = max(0, total.model_calls - turn.model_calls), int(is_unpriced) - turn.unpriced_calls
    more = Usage(calls, tokens - output, output, cost, unpriced, cached, cached_cost, aborted, aborted_cost)
    if more != Usage():
        turn.goal, turn.workspace = held.goal, reread(Workspace, turn.workspace_id)
        spending.charge(turn, more)
        turns.announce(turn)


def _rise(charged: Decimal, reported: float) -> Decimal:
    return max(Decimal(0), round(Decimal(str(reported)), 8) - charged)


def _note_fetches(held: Held, urls: list[str]) -> None:
    if urls := [url for url in urls if url.lower().startswith(("http://", "https://")) and len(url) <= 2000]:
        turn = held.run.turn
        known = {url for chain in turn.fetches.values_list("urls", flat=True) for url in chain}
        new = [url for url in dict.fromkeys(urls) if url not in known][: events.MAX_URLS - len(known)]
        Fetch.objects.bulk_create(Fetch(turn=turn, urls=[url]) for url in new)


def _note_derivations(held: Held, reported: list[events.Derivation]) -> None:
    turn = held.run.turn
    for one in reported[: events.MAX_DERIVATIONS - turn.derivations.count()] if reported else []:
        files = [(path, "") for path in one.paths]
        turn.derivations.create(kind=one.kind, method=one.method, files=files, encoding=one.encoding)


def _archive(held: Held, artifact: events.ArtifactCreated, copy: Copy, at: datetime) -> None:
    tree, file, refusal = held.goal.topic.tree, None, copy.refusal
    last = last_version(tree, copy.path)
    if not refusal and (copy.blob or (last and not last.deleted)):
        author = held.speaking_as(artifact.metadata.agent_role)
        try:
            file = add_version(author, tree, copy.path, copy.blob, seen=[str(last.id)] if last else [])
        except Refusal as problem:
            refusal = without_full_stop(problem)
        else:
            file.change(is_summary=artifact.summary_only or artifact.artifact_type == "summary")

    earlier = Archive.objects.filter(run__deployment=held.run.deployment_id, path=copy.path)
    (earlier.filter(file=None) if refusal else earlier).update(is_replaced=True)
    fields = {"artifact_id": artifact.artifact_id, "announcement": artifact.as_json(), "file": file}
    public_id = _public_id(held.run, artifact.artifact_id, copy.path) or str(file.id if file else "")
    held.run.archives.create(**fields, public_id=public_id, path=copy.path, refusal=redacted(held.run, refusal))
    if refusal:
        text = _("{path} was refused: {why}.").format(path=copy.path, why=redacted(held.run, refusal))
        messages.notify(held.goal.topic, held.board.note("artifact.refused", text, at), outcome="failed")
    elif copy.blob:
        held.board.note("artifact.created", _("{path} was verified and archived.").format(path=copy.path), at)


def _public_id(run: Run, name: str, path: str) -> str:
    """The artifact's public id. Empty if the name reveals the run's id, is not URL-safe, or names another file."""
    is_taken = Archive.objects.filter(run__deployment=run.deployment_id, public_id=name).exclude(path=path).exists()
    return "" if is_taken or run.runtime_deployment_id in name or not re.fullmatch(r"[\w-]+", name) else name


def _ask(held: Held, request: events.ApprovalRequested) -> None:
    turn, asker = held.run.turn, held.speaking_as(request.agent)
    key: UUID = uuid5(turn.id, request.approval_id)
    if request.withdrawn:
        turns.withdraw_requests(asker, turn, request_id=key)
        return
    limits.enforce("max_run_requests", turn.approvals.count() + 1, _("Too many approvals and questions in one run"))
    fields: dict[str, Any] = {"kind": request.kind, "options": [one_line(option, 120) for option in request.options]}
    if request.kind == "tool":
        fields.update(tool=one_line(request.tool, 100), arguments=request.arguments)
    question = request.question[: limits.max_message_chars] or _("May I go on?")
    approval = questions.put_to_person(asker, turn, key, question, **fields)
    Relay.objects.get_or_create(approval=approval, run=held.run, runtime_approval_id=request.approval_id)


def _pass_on_alert(held: Held, text: str) -> None:
    """Pass on a runtime's budget alert, unless the Manager has raised its own alert for the same spending."""
    goal = held.goal
    if not goal.budget.reached(goal.generation_usage, ALERT_AT):
        messages.notify(goal.topic, text, outcome="waiting")
        log.record(held.server, "budget.alert", {"id": goal.id, "of": "goal", "text": text}, goal.topic.audience)


def _redacted(run: Run, type: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Hide the runtime's id in the payload's prose. Paths, quotations and what a person approves must stay exact."""

    def hide(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [hide(item) for item in value]
        return redacted(run, value) if isinstance(value, str) else value

    read = events.SWARM[type].model_fields.keys() if type in events.SWARM else set()
    hidden = {name: hide(payload[name]) for name in _PROSE & read & payload.keys()}
    return {**payload, **hidden, "path": payload.get("path") or payload.get("title")}
