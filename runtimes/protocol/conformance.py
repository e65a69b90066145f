"""The protocol's rules, tried on a live runtime. They are about its conduct, and not about how good its work is."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from runtimes.protocol import events, plans, wire
from runtimes.protocol.base import parse
from runtimes.protocol.client import Runtime
from runtimes.protocol.listener import INPUT, Listener
from runtimes.protocol.pairing import Pairing
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits

OBJECTIVE = "Write check.md with one sentence on heat pumps. There is a fact in notes.txt."
POLL_SECONDS = 0.2
CALLBACK_SECONDS = 5
"""How long after a run's end its callbacks may take."""


class Broken(Refusal):
    pass


class NotTried(Refusal):
    pass


@dataclass(frozen=True)
class Finding:
    rule: str
    outcome: Literal["kept", "broken", "not tried"]
    why: str = ""


class Examination:
    def __init__(self, kind: str, pairing: Pairing, listener: Listener, seconds: int) -> None:
        self.kind, self.pairing, self.listener, self.seconds = kind, pairing, listener, seconds
        self.runtime = Runtime(pairing)
        self.stranger = Runtime(replace(pairing, api_key="not-the-key"))
        self.deployment_id = str(uuid.uuid4())
        self.run = ""
        self.events: list[events.Event] = []

    def findings(self) -> Iterator[Finding]:
        rules: list[Callable[[], None]] = [
            self.accepts_a_plan,
            self.is_idempotent,
            self.refuses_strangers,
            self.knows_no_other_runs,
            self.ends,
            self.numbers_its_events,
            self.sends_valid_payloads,
            self.calls_back,
            self.signs_its_callbacks,
            self.serves_its_artifacts,
            self.stops,
        ]
        for rule in rules:
            try:
                if not self.run and rule is not rules[0]:
                    raise NotTried("No run was started.")
                rule()
            except Refusal as problem:
                yield Finding(
                    str(rule.__doc__), "not tried" if isinstance(problem, NotTried) else "broken", str(problem)
                )
            else:
                yield Finding(str(rule.__doc__), "kept")

    def accepts_a_plan(self) -> None:
        """POST P accepts a plan, and answers with a runtime_deployment_id"""
        self.run = self.runtime.create(self._plan(1))

    def is_idempotent(self) -> None:
        """The same deployment and generation again give the same run"""
        if (again := self.runtime.create(self._plan(1))) != self.run:
            with suppress(Refusal):
                self.runtime.stop(again)
            raise Broken(f"It started a second run, {again}.")

    def refuses_strangers(self) -> None:
        """Every route refuses a wrong API key with 401 or 403"""
        _expect_status("POST P", lambda: self.stranger.create(self._plan(1)), 401, 403)
        _expect_status("GET P/{id}", lambda: self.stranger.standing(self.run, 0), 401, 403)
        _expect_status("POST P/{id}/stop", lambda: self.stranger.stop(self.run), 401, 403)

    def knows_no_other_runs(self) -> None:
        """GET P/{id} answers 404 for an unknown run"""
        _expect_status("It", lambda: self.runtime.standing(str(uuid.uuid4()), 0), 404)

    def ends(self) -> None:
        """The run ends with a deployment.status_changed of completed, failed or stopped"""
        self._follow(self.run, self.events)

    def numbers_its_events(self) -> None:
        """Events count from 1 with no gaps, name their run, and have ids of their own"""
        numbers = [event.sequence for event in self.events]
        if not numbers or numbers != list(range(1, len(numbers) + 1)):
            raise Broken(f"GET P/{{id}}?after=N gave the numbers {numbers[:30]}.")
        if len({event.event_id for event in self.events}) < len(numbers):
            raise Broken("Two events have the same event_id.")
        for event in self.events:
            if (event.deployment_id, event.runtime_deployment_id) != (self.deployment_id, self.run):
                raise Broken(f"Event {event.sequence} has a wrong deployment_id or runtime_deployment_id.")

    def sends_valid_payloads(self) -> None:
        """Payloads are valid, and usage never goes down"""
        tokens = [payload.usage.model_tokens for payload in self._payloads() if payload.usage]
        if tokens != sorted(tokens):
            raise Broken(f"model_tokens must be cumulative, but were {tokens[:30]}.")

    def signs_its_callbacks(self) -> None:
        """Callbacks are signed as Standard Webhooks, and within the size limit"""
        for received in list(self.listener.received):
            limits.enforce("max_body_bytes", len(received.body), "Too many bytes in a callback")
            if received.signature_problem:
                raise Broken(
                    f"{received.signature_problem}, under the SIGNING_SECRET given here: {received.body[:80]!r}"
                )
        if not self.listener.received:
            raise NotTried("No callback arrived.")

    def calls_back(self) -> None:
        """Every event comes as a callback too, with the same content"""
        deadline = time.monotonic() + min(CALLBACK_SECONDS, self.seconds)
        while True:
            called = [events.Event.read(parse(received.body)) for received in list(self.listener.received)]
            if not (missing := [event.sequence for event in self.events if event not in called]):
                return
            if time.monotonic() > deadline:
                raise Broken(f"Events {missing[:30]} did not arrive like that. Can it reach {self.listener.url}?")
            time.sleep(POLL_SECONDS)

    def serves_its_artifacts(self) -> None:
        """Artifacts download from its own origin, with the announced size and hash, and only with the key"""
        payloads = self._payloads()
        artifacts = [one for one in payloads if isinstance(one, events.ArtifactCreated) and not one.deleted]
        for artifact in artifacts:
            try:
                _download(self.runtime, artifact)
            except Refusal as problem:
                raise Broken(f"{artifact.artifact_id}: {problem}.") from None
        for artifact in artifacts[:1]:
            _expect_status("A download", lambda one=artifact: _download(self.stranger, one), 401, 403)  # type: ignore[misc]
        for claim in (one.deliverable for one in payloads if isinstance(one, events.StatusChanged) and one.deliverable):
            if unknown := set(claim.artifact_ids) - {artifact.artifact_id for artifact in artifacts}:
                raise Broken(f"The deliverable names {sorted(unknown)}, which no artifact.created announced.")
            if claim.has_deliverable and not claim.summary_only and not artifacts:
                raise Broken("has_deliverable is true, but no artifact was announced.")
        if not artifacts:
            raise NotTried("The run announced none.")

    def stops(self) -> None:
        """The next generation is a new run, and POST P/{id}/stop ends it"""
        if (second := self.runtime.create(self._plan(2))) == self.run:
            raise Broken("Generation 2 got the id of generation 1.")
        self.runtime.stop(second)
        self._follow(second, [], answers=False)
        self.runtime.stop(second)

    def _follow(self, run: str, seen: list[events.Event], *, answers: bool = True) -> None:
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline:
            last = seen[-1].sequence if seen else 0
            news = self.runtime.standing(run, last).events
            if any(event.sequence <= last for event in news):
                raise Broken(f"GET P/{{id}}?after={last} repeats earlier events.")
            for event in news:
                seen.append(event)
                if events.is_final(payload := event.content()):
                    return
                if answers and isinstance(payload, events.ApprovalRequested) and not payload.withdrawn:
                    is_tool = payload.kind == "tool"
                    answer = plans.Answer(decision="deny") if is_tool else plans.Answer(text="Decide yourself.")
                    self.runtime.answer(run, payload.approval_id, answer)
            time.sleep(0 if news else POLL_SECONDS)
        with suppress(Refusal):
            self.runtime.stop(run)
        raise Broken(f"GET P/{{id}} gave no final deployment.status_changed in {self.seconds} seconds (--seconds).")

    def _payloads(self) -> list[events.Payload]:
        return [payload for event in self.events if (payload := event.content())]

    def _plan(self, generation: int) -> dict[str, Any]:
        notes = {"path": "notes.txt", "content_hash": f"sha256:{hashlib.sha256(INPUT).hexdigest()}"}
        plan = {
            "objective": OBJECTIVE,
            "sub_mode": "agile" if self.kind == "sub_agile" else None,
            "billing_context": {"budget": {"tokens": 100_000}},
            "agents": [{"type": type} for type in ("orch-planner", "write-draft", "write-edit")],
            "criteria": [{"text": "check.md exists", "check": {"path": "check.md"}}],
            "inputs": [{**notes, "url": f"{self.listener.url}/notes.txt"}],
            "metadata": {"mode": self.kind, "manager_deployment_id": self.deployment_id, "generation": generation},
        }
        callback = {"url": f"{self.listener.url}/callbacks", "signing_secret_ref": self.pairing.signing_secret_ref}
        return plans.Create.read({"orchestration_plan": plan, "callback": callback}).model_dump(mode="json")


def _download(runtime: Runtime, artifact: events.ArtifactCreated) -> None:
    with runtime.download(artifact):
        pass


def _expect_status(what: str, call: Callable[[], object], *wanted: int) -> None:
    try:
        call()
    except wire.Rejected as refusal:
        if refusal.details.get("status") not in wanted:
            raise Broken(f"{what}: {refusal}.") from None
    else:
        raise Broken(f"{what} answered with success.")
