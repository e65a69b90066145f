"""One goal on one server, from its request to its saved files."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from artifacts.paths import PATCH_PATH
from yaoyao.cli.client import Client
from yaoyao.cli.folders import as_upload, how_to_apply
from yaoyao.cli.progress import UNDER_WAY, Progress, is_interactive, plain, say
from yaoyao.core.errors import NotFound
from yaoyao.core.text import one_line, visible

DECISIONS = {"allow": "allow", "yes": "allow", "deny": "deny", "no": "deny"}
FOR_A_PERSON = {"unchanged", "unverified", "not_met", "cannot_tell", "tests_changed", "sign_off"}


class Job:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.progress = Progress(client)
        self.goal: dict[str, Any] = {}
        self.saved: list[Path] = []
        self.is_delivered = False
        self.folders: list[Path] = []
        self.follow_up: Path | None = None
        self.approval: dict[str, Any] | None = None

    def start(self, request: str, files: Sequence[Path], fields: dict[str, Any]) -> None:
        team = self.client.post("teams/starter")
        topic = self.client.post(f"teams/{team['id']}/topics", title=one_line(request, 60))
        self._deliver(topic["id"], request, files, fields)

    def resume(self, goal_id: str | None, request: str, files: Sequence[Path], fields: dict[str, Any]) -> None:
        """Resumes a goal. Without an id, it resumes the instance's only goal."""
        found = [self.client.get(f"goals/{goal_id}")] if goal_id else self.client.get("goals")["results"]
        if not found:
            raise NotFound("That run never started a goal.")
        self.goal = found[0]
        if (decision := DECISIONS.get(request.strip().lower())) and (approval := self._open_approval()):
            self.client.post(f"approvals/{approval['id']}/answer", decision=decision)
        elif request.strip().lower() == "approve" and self.goal["reason_code"] in FOR_A_PERSON:
            self._approve()
        elif request.strip():
            # Deliver answers an open question, amends a running goal, and resumes one that has ended.
            self._deliver(self.goal["topic"], request, files, fields)
        elif self.goal["execution_ended_at"] and self.goal["status"] != "completed" and not self._may_confirm():
            budget = {"budget": fields["budget"]} if "budget" in fields else {}
            self.client.post(f"goals/{self.goal['id']}/resume", **budget)

    def see_through(self, folder: Path) -> None:
        while True:
            self.goal = self.progress.follow(self.goal)
            self.saved = [self.client.download(artifact, folder) for artifact in self.goal["artifacts"]]
            if self.goal["generation"] > 1 and any(path.name == PATCH_PATH for path in self.saved):
                self.follow_up = self.client.download_follow_up(self.goal["id"], folder)
            if not (is_interactive() and (self._answer_questions() or self._confirm())):
                break
        self.is_delivered = self.goal["status"] == "completed"
        self.approval = self._open_approval()

    def report(self) -> str:
        goal = self.goal
        if goal["status"] in UNDER_WAY:
            return "Interrupted before the goal had ended."
        marks = {True: "✓", False: "✗", None: "?"}
        lines = [f"{'Completed' if self.is_delivered else goal['status']}: {goal['reason']}"]
        for criterion in goal["criteria"]:
            lines.append(f"  {marks[criterion['passed']]} {one_line(criterion['text'], 100)}")
            if criterion["passed"] and criterion["verified_by"] == "check" and criterion["detail"]:
                lines.append(f"      {criterion['detail']}")
            if criterion["review"]:
                lines.append(f"      The reviewer: {criterion['review']['reason']}")
        notes = [f"Note: {note}" for note in goal["notes"] if goal["artifacts"]]
        lines += filter(None, [goal["result"], *notes, *(f"Saved {path}" for path in self.saved)])
        folder = self.folders[0] if len(self.folders) == 1 else None
        patch = next((path for path in self.saved if path.name == PATCH_PATH), None)
        if patch and (folder or self.follow_up):
            lines.append(f"Apply it with: {how_to_apply(patch, folder)}")
        if self.follow_up:
            lines.append(f"Or, if you have applied the last delivery: {how_to_apply(self.follow_up, folder)}")
        if goal["reason_code"] in FOR_A_PERSON:
            lines.append("To accept it as it is, resume with the last argument: approve")
        if goal["reason_code"] == "budget_spent":
            lines.append("To give it more than last time, resume with --max-tokens or --max-cost.")
        if self.approval:
            lines += [_request_in(self.approval), "Answer with allow or deny as the last argument."]
        return plain("\n".join(lines))

    def _deliver(self, topic: str, request: str, files: Sequence[Path], fields: dict[str, Any]) -> None:
        attachments = []
        for file in files:
            uploaded = self.client.upload(topic, as_upload(file))
            attachments.append(uploaded["id"])
            if file.is_dir():
                self.folders.append(file)
            if uploaded["imported"]:
                say(f"· Imported {uploaded['imported']} files from {file}", dim=True)
        self.goal = self.client.post(f"topics/{topic}/goal", request=request, attachments=attachments, **fields)

    def _answer_questions(self) -> bool:
        questions = self.client.get("approvals", topic=self.goal["topic"], status="open")["results"]
        for question in reversed(questions):
            if question["kind"] == "tool":
                self._decide(question)
                continue
            options = {str(number): option for number, option in enumerate(question["options"], 1)}
            say(
                "\n".join([question["question"], *(f"  {number}. {option}" for number, option in options.items())]),
                bold=True,
            )
            answer = _ask(click.prompt, "Your answer").strip()
            self.client.post(f"approvals/{question['id']}/answer", text=options.get(answer, answer))
        return bool(questions)

    def _decide(self, approval: dict[str, Any]) -> None:
        say(_request_in(approval), bold=True)
        decision = "allow" if _ask(click.confirm, "Allow it") else "deny"
        self.client.post(f"approvals/{approval['id']}/answer", decision=decision)

    def _open_approval(self) -> Any:
        """Returns the oldest open approval, so that an answer goes to the approval that was shown."""
        found = self.client.get("approvals", topic=self.goal["topic"], status="open", kind="tool")["results"]
        return found[-1] if found else None

    def _may_confirm(self) -> bool:
        return is_interactive() and self.goal["reason_code"] in FOR_A_PERSON

    def _confirm(self) -> bool:
        if not self._may_confirm():
            return False
        say("\n".join([self.goal["reason"], *(f"Saved {path}" for path in self.saved)]), bold=True)
        if _ask(click.confirm, "Approve these files"):
            self._approve()
        elif change := _ask(
            partial(click.prompt, default="", show_default=False), "What should change (empty to stop)"
        ).strip():
            self.client.post(
                f"goals/{self.goal['id']}/request-changes", expected_revision=self.goal["revision"], text=change
            )
        else:
            return False
        return True

    def _approve(self) -> None:
        self.client.post(f"goals/{self.goal['id']}/approve", expected_revision=self.goal["revision"])


def _request_in(approval: dict[str, Any]) -> str:
    arguments = visible(json.dumps(approval["arguments"], ensure_ascii=False, indent=2))
    return f"{approval['asked_by']} wants to call {approval['tool']} with {arguments}"


def _ask(prompt: Any, text: str) -> Any:
    try:
        return prompt(text, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None
