"""Searching what the workspace knows: its library, its other topics and its skills."""

import json
from typing import Annotated

from django.db.models import Q
from pydantic import Field

from artifacts import sandbox
from artifacts.models import Artifact
from artifacts.search.corpora import Kind
from artifacts.skills import manifest
from artifacts.skills.models import SCHEME as SKILL_SCHEME
from runtimes.tools.base import Call, Offset, Text, Tool, page_of, pick
from runtimes.tools.reading import as_many_as_fit
from teams.goals.models import Goal, Verdict
from teams.knowledge.actions import readings
from teams.knowledge.scope import Scope, address_of, address_of_topic
from teams.models import Message, Topic
from teams.overview.search import IN_TOPICS, Hit, Search
from yaoyao.core.search_terms import MAX_QUERY_CHARS
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result

MAX_HITS = 8
MAX_FILES_LISTED = 50
MAX_SMALL_SKILL_BYTES = 1_000_000

Query = Annotated[str, Field(max_length=MAX_QUERY_CHARS)]


class SearchLibrary(Tool):
    """Find the library's best passages for a question or some words. Open a path with read_file or query_table."""

    tool_name = "search_library"
    changes_data = False

    query: Query

    def run(self, call: Call) -> Result:
        search = search_in(Scope.of(call.turn), self.query, "library")
        advice = "Nothing matches. Try other words, or list_files with the glob library://."
        unread = {"note": "Some new files are not searchable yet."} if search.is_partial else {}
        return {**_shown(call, search.ranked(MAX_HITS), advice), **unread}


class SearchTopics(Tool):
    """Find messages and files in other topics. With no query, list recent deliveries. Open a path with read_file."""

    tool_name = "search_topics"
    changes_data = False

    query: Query = ""

    def run(self, call: Call) -> Result:
        scope = Scope.of(call.turn)
        if not self.query.strip():
            return {"deliveries": _latest_deliveries(call, scope)}
        said = Q(kind__in=[Message.Kind.TEXT, Message.Kind.RESULT, Message.Kind.QUESTION])
        hits = search_in(scope, self.query, *IN_TOPICS).best(MAX_HITS, messages=said, outside=scope.topic.id)
        return _shown(call, hits, "Nothing matches. Try other words, or no query.")


class UseSkill(Tool):
    """Read a skill's instructions, before work that it fits. With no name, list your skills."""

    tool_name = "use_skill"
    changes_data = False

    name: Text | None = None
    offset: Offset = 0

    def run(self, call: Call) -> Result:
        skills = Scope.of(call.turn).skills(call.turn.agent.skills)
        if self.name is None:
            return page_of("\n".join(f"{one.name}: {one.description}" for one in skills), self.offset, call.window)
        skill = pick(skills, self.name, "skill")
        result = page_of(manifest.parse(skill.text).body, self.offset, call.window)
        if paths := skill.paths:
            result["files"] = paths[:MAX_FILES_LISTED]
            result["next"] = (
                f"Read a file with read_file, as {SKILL_SCHEME}{skill.name}/<path>. "
                f"For run_command, they are in {sandbox.SKILLS_FOLDER}/{skill.name}."
            )
        return result


def search_in(scope: Scope, query: str, *kinds: Kind) -> Search:
    return Search(scope.workspace.id, scope.person, query, kinds)


def skill_files(call: Call, command: str) -> list[Artifact]:
    """The files of the agent's skills, for the sandbox. A large skill goes along only if the command names it."""
    given = []
    for skill in [] if call.turn.is_review else Scope.of(call.turn).skills(call.turn.agent.skills):
        files = [] if skill.is_built_in else list(skill.files.all())
        if skill.name in command or sum(file.size_bytes for file in files) <= MAX_SMALL_SKILL_BYTES:
            given += [file.as_artifact(f"{sandbox.SKILLS_IN_TRANSIT}/{skill.name}") for file in files]
    return given


def _shown(call: Call, hits: list[Hit], advice: str) -> Result:
    described = [_described(hit) for hit in hits]
    count = len(
        list(as_many_as_fit([json.dumps(one, ensure_ascii=False) for one in described], call.window.read_bytes))
    )
    read = {one.get("path") or one["in"]: _subject_of(hit) for hit, one in zip(hits[:count], described, strict=False)}
    readings.note_read(Scope.of(call.turn).topic, call.turn, read)
    return {"hits": described[:count], **({} if hits else {"next": advice})}


def _subject_of(hit: Hit) -> Artifact | Topic:
    return hit.subject if isinstance(hit.subject, Artifact) else hit.subject.topic


def _described(hit: Hit) -> Result:
    subject, text = hit.subject, hit.passage.strip() or hit.snippet
    place = {"topic": hit.topic.title, "by": subject.author_name or "Server"} if hit.topic else {}
    if isinstance(subject, Artifact):
        address = {"path": address_of(subject, is_in_a_library=hit.topic is None), "offset": hit.offset}
    else:
        address = {"in": address_of_topic(subject.topic_id)}
    return {**address, **place, "date": f"{subject.created_at:%Y-%m-%d}", "text": text}


def _latest_deliveries(call: Call, scope: Scope) -> list[Result]:
    trees = scope.trees_of_topics().exclude(id=scope.topic.id)
    completed = Verdict.objects.filter(status=Goal.Status.COMPLETED, goal__topic__tree__in=trees)
    latest = completed.select_related("goal__topic").prefetch_related("artifacts").order_by("-created_at")[:MAX_HITS]
    topics: dict[str, Artifact | Topic] = {address_of_topic(one.goal.topic_id): one.goal.topic for one in latest}
    readings.note_read(scope.topic, call.turn, topics)
    return [
        {
            "in": address_of_topic(one.goal.topic_id),
            "topic": one.goal.topic.title,
            "date": f"{one.created_at:%Y-%m-%d}",
            "request": one_line(one.goal.request, 200),
            "files": [address_of(file, is_in_a_library=False) for file in one.artifacts.all()[:MAX_HITS]],
        }
        for one in latest
    ]
