"""Opening a file outside the topic by its address: in the library, in another topic, or in a skill."""

from uuid import UUID

from artifacts import paths
from artifacts.actions import NoSuchFile
from artifacts.library.models import SCHEME as LIBRARY_SCHEME
from artifacts.models import Artifact
from artifacts.skills.models import SCHEME as SKILL_SCHEME
from teams.knowledge.actions import readings
from teams.knowledge.scope import Scope, address_of, under
from teams.models import Turn
from yaoyao.core.db import as_id


def canonical(path: str) -> str | None:
    """The address in its usual spelling, or None if the path is in the topic."""
    found = paths.READ_ONLY.match(path)
    return found and f"{found[1]}://{paths.normalise(found[2])}"


def open_file(turn: Turn, address: str) -> Artifact:
    scope = Scope.of(turn)
    if address.startswith(SKILL_SCHEME):
        name, _slash, path = address.removeprefix(SKILL_SCHEME).partition("/")
        for skill in scope.skills([name] if name in turn.agent.skills else []):
            if not skill.is_built_in and (own := skill.files.filter(path=path).first()):
                return own.as_artifact(SKILL_SCHEME + name)
        raise NoSuchFile(path=address)
    if address.startswith(LIBRARY_SCHEME):
        if not (file := scope.library_file(address.removeprefix(LIBRARY_SCHEME))):
            raise NoSuchFile(
                f"There is no file {address}. Find it with search_library, or list_files with {LIBRARY_SCHEME}."
            )
    else:
        topic, _slash, path = address.partition("://")[2].partition("/")
        trees = scope.trees_of_topics().filter(id=as_id(topic) or UUID(int=0))
        file = Artifact.objects.filter(tree__in=trees, path=path).newest().first()
    if file is None:
        raise NoSuchFile(path=address)
    readings.note_read(scope.topic, turn, {address: file})
    return under(address, file)


def library_files(turn: Turn) -> list[Artifact]:
    files = Scope.of(turn).library().newest().order_by("path")
    return [under(address_of(file, is_in_a_library=True), file) for file in files]
