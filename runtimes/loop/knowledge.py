"""What a prompt holds of the workspace's knowledge, within a fixed size, and taking out what has been deleted."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from artifacts.search.ranking import most_relevant
from artifacts.skills.models import SCHEME as SKILL_SCHEME
from artifacts.skills.models import Skill
from runtimes.backends.base import Compaction, KnowledgeShown, Prompt, Step, ToolResult
from runtimes.loop.erasing import mentions_any
from runtimes.loop.rendering import render
from runtimes.tools.knowledge import UseSkill, search_in
from runtimes.tools.memories import SearchMemories
from runtimes.tools.outputs import PREFIX as OUTPUT_PREFIX
from teams.goals.models import Goal
from teams.knowledge.actions.readings import of_what_was_deleted
from teams.knowledge.models import Memory
from teams.knowledge.scope import Scope, address_of
from teams.models import Turn
from yaoyao.agents.windows import Window
from yaoyao.core.search_terms import MAX_TERMS
from yaoyao.core.text import clipped, size_of

DOCUMENTS_SUGGESTED = 3
SUGGESTION_BYTES = 300
QUERY_BYTES = 900
WITHDRAWN = "Removed, because some knowledge was changed or deleted since. If you still need it, make the same call."


@dataclass
class Briefing:
    """Whatever fits whole goes into the instructions, which providers cache. A selection goes with its task."""

    turn: Turn
    window: Window
    asked: str

    @cached_property
    def scope(self) -> Scope:
        return Scope.of(self.turn)

    @property
    def is_remote(self) -> bool:
        """A remote agent is someone else's service, so it gets nothing from other topics."""
        return self.turn.agent.profile.is_remote

    @cached_property
    def memories(self) -> list[Memory]:
        return [] if self.is_remote else self.scope.memories()

    @cached_property
    def skills(self) -> list[Skill]:
        return [] if self.is_remote else self.scope.skills(self.turn.agent.skills)

    @cached_property
    def has_library(self) -> bool:
        return not self.is_remote and self.scope.library().exists()

    @cached_property
    def all_memories_fit(self) -> bool:
        return sum(size_of(one.line) for one in self.memories) <= self.window.memory_bytes

    @cached_property
    def all_skills_fit(self) -> bool:
        return sum(size_of(_skill_line(one)) for one in self.skills) <= self.window.skill_bytes

    @cached_property
    def documents(self) -> list[str]:
        """The addresses of the library's best files for the task."""
        # The request's quotation marks are not a search's, and a file's extension says nothing of its subject.
        query = " ".join(re.sub(r'["“”]|\.[a-z]{2,4}\b', " ", clipped(self.asked, QUERY_BYTES)).split()[:MAX_TERMS])
        hits = search_in(self.scope, query, "library").best(DOCUMENTS_SUGGESTED) if self.has_library else []
        addresses = (address_of(hit.subject, is_in_a_library=True) for hit in hits)  # type: ignore[arg-type]
        return list(_within(addresses, SUGGESTION_BYTES))

    def last_delivery(self) -> dict[str, list[str]]:
        """For a routine's run: the addresses of the last delivery's files, and of the uploads that it was made from."""
        if self.is_remote or not (earlier := self.scope.topic.follows_id):
            return {}
        goal = Goal.objects.filter(topic=earlier, topic__tree__in=self.scope.trees_of_topics()).first()
        found = {"last_delivery": goal.deliverables, "last_uploads": list(goal.uploads()[:10])} if goal else {}
        return {
            name: list(_within((address_of(file, is_in_a_library=False) for file in files), 2 * SUGGESTION_BYTES))
            for name, files in found.items()
        }

    def shown(self) -> KnowledgeShown:
        standing = {
            "instructions": self.scope.workspace.instructions,
            "memories": [one.line for one in self.memories] if self.all_memories_fit else [],
            "skills": list(map(_skill_line, self.skills)) if self.all_skills_fit else [],
            "has_library": self.has_library,
        }
        selected = {
            "memories": [] if self.all_memories_fit else self._chosen_memories(),
            "has_more": not self.all_memories_fit,
            **({} if self.all_skills_fit else self._chosen_skills()),
            "documents": self.documents,
            **self.last_delivery(),
        }
        parts = (render("knowledge", part) if any(part.values()) else "" for part in (standing, selected))
        return KnowledgeShown(
            version=self.scope.workspace.knowledge_version, in_instructions=next(parts), in_task=next(parts)
        )

    @cached_property
    def without_tools(self) -> str:
        """For a question with a schema-bound answer, in which the model can open nothing."""
        context = {"instructions": self.scope.workspace.instructions, "memories": self._chosen_memories()}
        return render("knowledge", context)

    def _chosen_memories(self) -> list[str]:
        """The most relevant, and then the newest."""
        relevant = most_relevant(self.memories, attrgetter("text"), self.asked)
        lines = (one.line for one in dict.fromkeys([*relevant, *reversed(self.memories)]))
        return list(_within(lines, self.window.memory_bytes))

    def _chosen_skills(self) -> dict[str, object]:
        """The most relevant with their descriptions, and as many others as fit by name."""
        room = self.window.skill_bytes // 2
        relevant = most_relevant(self.skills, lambda one: f"{one.name} {one.description}", self.asked)
        ranked = list(dict.fromkeys([*relevant, *self.skills]))
        lines = list(_within((clipped(_skill_line(one), room // 3) for one in ranked), room))
        names = list(_within((one.name for one in ranked[len(lines) :]), room))
        return {"skills": lines, "other_skills": names, "has_more_skills": len(lines) + len(names) < len(ranked)}


def is_outdated(steps: Iterable[Step], turn: Turn) -> bool:
    version = turn.workspace.sponsor_or_self.knowledge_version
    return any(isinstance(step, Prompt) and step.knowledge.version != version for step in steps)


def deleted_readings(turn: Turn) -> set[str]:
    """The addresses of what the topic's agents were shown, and that has been deleted since."""
    return set(of_what_was_deleted().filter(topic=Scope.of(turn).topic).values_list("name", flat=True))


def renewed(step: Step, turn: Turn, window: Window, deleted: Collection[str]) -> Step:
    """The step without what may have been deleted. The model's own words stay, as they do in the chat."""
    if isinstance(step, Prompt):
        old = step.knowledge
        new = Briefing(turn, window, step.task.replace(old.in_task, "") if old.in_task else step.task).shown()
        # What the prompt did not have, it does not get: it has no tools for that.
        new = new.model_copy(update={part: "" for part in ("in_instructions", "in_task") if not getattr(old, part)})
        instructions = step.instructions.replace(old.in_instructions, new.in_instructions)
        task = step.task.replace(old.in_task, new.in_task)
        return step.model_copy(update={"instructions": instructions, "task": task, "knowledge": new})
    if isinstance(step, ToolResult) and _may_hold_what_was_deleted(step, deleted):
        return step.model_copy(update={"result": {"ok": step.result["ok"], "cleared": WITHDRAWN}})
    if isinstance(step, Compaction) and step.summary and deleted:
        return step.model_copy(update={"summary": WITHDRAWN})
    return step


def _may_hold_what_was_deleted(step: ToolResult, deleted: Collection[str]) -> bool:
    # No record says which memories and skills were read.
    if step.call.name in {SearchMemories.tool_name, UseSkill.tool_name} or SKILL_SCHEME in step.call.arguments:
        return True
    return bool(deleted) and (mentions_any(step, deleted) or OUTPUT_PREFIX in step.call.arguments)


def _skill_line(skill: Skill) -> str:
    return f"{skill.name}: {skill.description}"


def _within(lines: Iterable[str], room: int) -> Iterator[str]:
    for line in lines:
        if (room := room - size_of(line) - 2) < 0:
            return
        yield line
