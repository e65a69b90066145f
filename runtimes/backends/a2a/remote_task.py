"""Following one task of a remote agent until it ends or has a question."""

import asyncio
import hashlib
import time
from contextlib import aclosing
from uuid import uuid4

from a2a import types
from a2a.types import TaskState

from runtimes.backends.a2a import remote
from runtimes.backends.a2a.parts import words_in
from runtimes.backends.base import Host, Sent
from runtimes.backends.outside import Speech
from yaoyao.process.thread_bridge import ThreadBridge

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 3.0
_AT_WORK = {TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING}


class RemoteTask:
    def __init__(self, host: Host, bridge: ThreadBridge, task_id: str) -> None:
        self.host, self.bridge = host, bridge
        self.task = types.Task(id=task_id)
        self.speech = Speech()
        self.active_at = time.monotonic()
        self.is_sent = False
        self._answered: types.TaskStatus | None = None
        self._told = types.Message()

    async def send(self, agent: remote.Remote, parts: list[types.Part]) -> None:
        """Send the first message, or the answer to the task's question."""
        if self.task.id:
            await self.poll_runtime(agent)
            self._answered = types.TaskStatus()
            self._answered.CopyFrom(self.task.status)
        ids = {"message_id": str(uuid4()), "task_id": self.task.id, "context_id": self.task.context_id}
        request = types.SendMessageRequest(message=types.Message(role=types.Role.ROLE_USER, parts=parts, **ids))
        await self.bridge.call(self.host.record, Sent(task=self.task.id))
        self.is_sent, has_arrived = True, False
        try:
            async with aclosing(agent.client.send_message(request)) as events:  # type: ignore[type-var]
                async for event in events:
                    has_arrived = True
                    await self._hear(event)
                    if not self.is_at_work:
                        return
        except remote.FAULTS as error:
            if not (has_arrived and self.task.id and remote.is_transient(error)):
                raise

    async def follow(self, agent: remote.Remote) -> None:
        """Poll the task. This serves an agent that does not stream, a broken stream, and a task sent before a crash."""
        pause = FIRST_PAUSE_SECONDS
        while self.is_at_work:
            try:
                await self.poll_runtime(agent)
            except remote.FAULTS as error:
                if not remote.is_transient(error):
                    raise
            await asyncio.sleep(pause if self.is_at_work else 0)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def poll_runtime(self, agent: remote.Remote) -> None:
        request = types.GetTaskRequest(id=self.task.id, history_length=0)
        await self._hear(types.StreamResponse(task=await agent.client.get_task(request)))

    @property
    def is_at_work(self) -> bool:
        # Just after an answer, a task may still show the question.
        return self.task.status.state in _AT_WORK or self.task.status == self._answered

    @property
    def status_mark(self) -> str:
        """A hash of the task's status, which distinguishes one question from the next."""
        return hashlib.sha256(self.task.status.SerializeToString(deterministic=True)).hexdigest()[:16]

    async def _hear(self, event: types.StreamResponse) -> None:
        task, known_id = self.task, self.task.id
        self.active_at = time.monotonic()
        match event.WhichOneof("payload"):
            case "task":
                task.CopyFrom(event.task)
            case "message":
                task.status.CopyFrom(types.TaskStatus(state=TaskState.TASK_STATE_COMPLETED, message=event.message))
            case "status_update":
                task.id = event.status_update.task_id
                task.status.CopyFrom(event.status_update.status)
            case "artifact_update":
                task.id = event.artifact_update.task_id
                self._merge(event.artifact_update)
        task.id = known_id or task.id
        if task.id != known_id:
            await self.bridge.call(self.host.record, Sent(task=task.id))
        if task.status.state in _AT_WORK and task.status.message != self._told:
            self._told.CopyFrom(task.status.message)
            self.bridge.submit(self._say, words_in(self._told.parts))

    def _say(self, text: str) -> None:
        """Add text to the reply. Some agents stream a word at a time, and others send a sentence about each step."""
        ends_sentence = self.speech.said and self.speech.said[-1].endswith(tuple(".!?…。！？"))
        self.speech.add(f"\n\n{text}" if ends_sentence and text[:1].isalpha() else text)

    def _merge(self, update: types.TaskArtifactUpdateEvent) -> None:
        new = update.artifact
        same = next((one for one in self.task.artifacts if one.artifact_id == new.artifact_id), None)
        if same is None:
            self.task.artifacts.append(new)
        elif update.append:
            same.parts.extend(new.parts)
        else:
            same.CopyFrom(new)
