"""Making, finding and forgetting memories."""

from operator import attrgetter
from typing import Annotated

from django.db.models import Q
from django.utils.translation import gettext as _
from pydantic import Field

from artifacts.library.models import SCHEME as LIBRARY
from artifacts.models import Artifact
from artifacts.search.ranking import most_relevant
from runtimes.tools.addresses import related_topics
from runtimes.tools.base import Call, Text, Tool
from runtimes.tools.knowledge import Query
from runtimes.tools.servers import SEPARATOR
from teams.knowledge.actions import memories
from teams.knowledge.models import Memory, Reading
from teams.knowledge.scope import Scope
from teams.models import Fetch, Turn
from yaoyao.agents.models import Profile
from yaoyao.core.errors import Forbidden, NotFound
from yaoyao.core.text import one_line
from yaoyao.events.receipts import Result

MAX_FOUND = 15


class MemoryTool(Tool):
    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if turn.workspace.owner_id is None:
            raise Forbidden("A run's temporary agents keep no memories.")


class Remember(MemoryTool):
    """Keep a lasting fact or preference for later topics, as one self-contained sentence. Not a job's details."""

    tool_name = "remember"

    text: Text
    replaces: Annotated[str, Field(description="The id of a memory that this corrects")] = ""
    for_all_teams: bool = False

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            old = _named(turn, self.replaces) if self.replaces.strip() else None
            needs_a_yes = has_outside_material(turn) or (old is not None and not turn.is_person_started)
            options = {"for_all_teams": self.for_all_teams, "needs_a_yes": needs_a_yes}
            memory = memories.remember(turn, self.text, replaces=old, **options)
            if memory.status == Memory.Status.PROPOSED:
                return {
                    "saved": False,
                    "next": "It is kept only if a person says yes on its card. Go on with your work.",
                }
            return {"saved": True, "memory": memory.label}

        return call.commit(effect)


class Forget(MemoryTool):
    """Delete a memory that the person says is wrong or unwanted."""

    tool_name = "forget"

    id: Text

    def run(self, call: Call) -> Result:
        memory = _named(call.turn, self.id)
        is_shared_but_asked_in_private = memory.audience != call.turn.topic.audience
        if has_outside_material(call.turn) or not call.turn.is_person_started or is_shared_but_asked_in_private:
            call.expect_approval(self.tool_name, {"memory": memory.text}, _("May I forget this?"))

        def effect(turn: Turn) -> Result:
            memories.forget(turn.actor, _named(turn, self.id))
            return {}

        return call.commit(effect)


class SearchMemories(Tool):
    """Find memories that you were not shown."""

    tool_name = "search_memories"
    changes_data = False

    query: Query

    def run(self, call: Call) -> Result:
        found = most_relevant(Scope.of(call.turn).memories(), attrgetter("text"), self.query)
        return {"memories": [one.line for one in found[:MAX_FOUND]]}


def has_outside_material(turn: Turn) -> bool:
    """Whether text that no person here typed may have reached the turn: a page, a file or an outside tool's result.

    Agents pass text on in messages, files and summaries, so everything that any of them read in the topic counts.
    """
    topics = related_topics(turn.topic_id)
    turns = Turn.objects.filter(topic__in=topics)
    outside_tool = Q(steps__data__call__name__icontains=SEPARATOR) | Q(steps__data__call__name="web_search")
    file_names = Q(steps__data__knowledge__in_task__icontains=LIBRARY) | Q(
        steps__data__call__arguments__icontains=LIBRARY
    )
    # The server does not see what a program, a remote agent or a runtime reads.
    unseen = ~Q(agent__profile__kind=Profile.Kind.MODEL) | Q(kind=Turn.Kind.DEPLOYMENT)
    return any(
        rows.exists()
        for rows in (
            topics.filter(had_private_material=True),
            Artifact.objects.filter(tree__in=topics.values("tree")).uploads(),
            Reading.objects.filter(topic__in=topics),
            Fetch.objects.filter(turn__topic__in=topics),
            turns.filter(unseen),
            turns.filter(outside_tool | file_names),
        )
    )


def _named(turn: Turn, reference: str) -> Memory:
    wanted = reference.strip(" []")
    for memory in Scope.of(turn).memories():
        if wanted in {memory.label, memory.text}:
            return Memory.objects.select_related("team", "card__topic__team").get(id=memory.id)
    raise NotFound(f"There is no memory “{one_line(wanted, 40)}”. Give the id that stands before it in brackets.")
