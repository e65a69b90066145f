"""What a topic's agents may know beyond that topic."""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.db.models import QuerySet

from artifacts.library import models as library
from artifacts.library.models import LibraryFile, LibraryQuerySet
from artifacts.models import Artifact, Tree
from artifacts.search import analysis, queries
from artifacts.search.corpora import Corpus
from artifacts.skills.models import Skill
from teams.knowledge.models import Memory, Reading
from teams.models import Topic, Turn
from yaoyao.accounts.models import Workspace

TOPIC_SCHEME = "topic://"
MIN_WORDS_SHARED = 3


@dataclass(frozen=True)
class Scope:
    """Only what everyone in the chat may see. A bundled runtime's agents have the scope of the topic that asked."""

    workspace: Workspace
    topic: Topic

    @classmethod
    def of(cls, turn: Turn) -> Self:
        return cls(turn.workspace.sponsor_or_self, turn.topic.works_for or turn.topic)

    @property
    def person(self) -> int | None:
        """In a direct chat, the person whose private knowledge it has too."""
        return self.topic.team.private_to_id

    def memories(self) -> list[Memory]:
        """Oldest first."""
        known = Memory.objects.known_in(self.workspace.id, self.topic.team).order_by("created_at")
        return list(known.only("id", "text", "origin", "confirmed_by")) if self.workspace.has_knowledge else []

    def library(self) -> LibraryQuerySet:
        files: LibraryQuerySet = LibraryFile.objects.seen_by(self.workspace.id, self.person)
        return files if self.workspace.has_knowledge else files.none()

    def library_file(self, path: str) -> Artifact | None:
        """The newest version. A person's own file comes before a shared one at the same path."""
        found = self.library().filter(path=path).newest().select_related("tree")
        return max(found, key=lambda file: file.tree.private_to_id is not None, default=None)

    def library_files_about(self, sentences: Iterable[str]) -> list[Artifact]:
        """For each sentence, the file with its best passage, if that passage has most of the sentence's words."""
        corpora, found = Corpus.seen_by(self.workspace.id, self.person, ["library"]), set()
        for sentence in sentences:
            words = re.sub(r"\d", "", sentence)
            enough = max(MIN_WORDS_SHARED, len(set(analysis.terms_of(words))) / 2)
            found |= {one.subject_id for one in queries.best_passages(corpora, words)[:1] if one.terms_found >= enough}
        return list(self.library().filter(id__in=found))

    def trees_of_topics(self) -> QuerySet[Tree]:
        return Tree.objects.seen_by(self.workspace.id, self.person).filter(is_library=False)

    def skills(self, names: list[str]) -> list[Skill]:
        available = Skill.objects.defer("text").available_in(self.workspace.id) if names else []
        return [skill for skill in available if skill.name in names]


def address_of(file: Artifact, *, is_in_a_library: bool) -> str:
    return library.SCHEME + file.path if is_in_a_library else f"{address_of_topic(file.tree_id)}/{file.path}"


def address_of_topic(topic_id: UUID) -> str:
    return TOPIC_SCHEME + topic_id.hex


def under(address: str, file: Artifact) -> Artifact:
    """A copy of the file, not to be saved, whose path is the address by which an agent knows it."""
    renamed = copy(file)
    renamed.path = address
    return renamed


def sources_read_in(topic_id: UUID) -> list[Artifact]:
    """The versions of library files and of other topics' uploads that the topic's agents were shown, newest first."""
    readings = Reading.objects.filter(topic=topic_id).exclude(file=None).select_related("file").reverse()
    files = {one.file_id: under(one.name, one.file) for one in readings if one.file and one.file.is_upload}
    return sorted(files.values(), key=lambda file: file.created_at, reverse=True)
