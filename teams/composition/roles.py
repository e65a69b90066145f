"""The registry of roles, from data/roles.toml."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from teams.composition import matching
from teams.composition.vocabulary import Keyword, Vocabulary, data, split
from yaoyao.core.text import fold


@dataclass(frozen=True)
class Role:
    type: str
    category: str
    names: Mapping[str, str]
    """By language: `en` and `zh`."""
    instructions: Mapping[str, str]
    aliases: str = ""
    """Other names that an agent in this role may have."""
    technologies: str = ""
    """Words that call for this role in an organisation's patterns, or show it in an agent's instructions."""

    def is_called(self, name: str) -> bool:
        return _plain(name) in map(_plain, [self.type, *self.names.values(), *split(self.aliases)])


ROLES = {type: Role(type, **fields) for type, fields in data("roles").items()}


def technologies_in(text: str) -> list[Keyword]:
    """The technology keywords in the text. Each keyword's group is the type of the role that works with it."""
    return [hit.keyword for hit in matching.find(text, _technologies()) if not hit.skipped]


def covered_by(name: str, instructions: str) -> set[str]:
    """The types of the roles whose work an agent can be expected to do."""
    named = {role.type for role in ROLES.values() if role.is_called(name)}
    # A role's own instructions mention its colleagues' technologies in passing.
    made_for = {role.type for role in ROLES.values() if instructions in role.instructions.values()}
    return named | (made_for or {keyword.group for keyword in technologies_in(f"{name}. {instructions}")})


@cache
def _technologies() -> Vocabulary:
    return Vocabulary((Keyword(role.type, term), term) for role in ROLES.values() for term in split(role.technologies))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))
