"""Finds the skills in an uploaded file."""

import posixpath
from dataclasses import dataclass

from django.core.files import File
from django.utils.translation import gettext as _

from artifacts.archives import ZippedTree, read_zip
from artifacts.skills import manifest
from artifacts.skills.manifest import FILE_NAME, Manifest
from artifacts.storage import Blob, store
from yaoyao.core.encodings import decode
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import storable

MAX_MANIFEST_BYTES = 4 * manifest.MAX_CHARS + 4


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, Blob] | None = None
    """The files besides SKILL.md. None keeps those that the skill has."""


def unpack(file: File) -> list[Bundle]:
    """Reads a SKILL.md, or a zip of one or more skills' folders. Nothing is stored unless every skill is sound."""
    name = file.name or ""
    if name.lower().endswith(".md"):
        return [Bundle(manifest.parse(_text_of(file), name))]
    zipped = read_zip(name, file)
    found = [path for path in zipped.entries if posixpath.basename(path).lower() == FILE_NAME.lower()]
    folders = {posixpath.dirname(path) for path in found}
    # A SKILL.md inside another skill is one of that skill's files.
    found = [path for path in found if not any(_is_inside(posixpath.dirname(path), other) for other in folders)]
    if not found:
        raise Invalid(_("{name} holds no SKILL.md.").format(name=name), field="file")
    limits.enforce("max_skills", len(found), _("Too many skills"))
    checked = [_checked(zipped, path) for path in found]
    if len({one.name for one, _paths in checked}) < len(checked):
        raise Invalid(_("{name} holds two skills of the same name.").format(name=name), field="file")
    return [Bundle(one, {own: _stored(zipped, path) for own, path in paths.items()}) for one, paths in checked]


def _checked(zipped: ZippedTree, path: str) -> tuple[Manifest, dict[str, str]]:
    """The skill's manifest, and the path in the zip of each of its other files."""
    folder = posixpath.dirname(path)
    with zipped.open(path) as file:
        found = manifest.parse(_text_of(file), path, posixpath.basename(folder) or zipped.folder)
    paths = [other for other in zipped.entries if other != path and _is_inside(other, folder)]
    limits.enforce("max_skill_files", len(paths), _("Too many files in {name}").format(name=found.name))
    size = sum(zipped.entries[other].file_size for other in paths)
    limits.enforce("max_skill_bytes", size, _("Too many bytes in {path}").format(path=found.name))
    return found, {other.removeprefix(f"{folder}/"): other for other in paths}


def _is_inside(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") if folder else bool(path)


def _text_of(file: File) -> str:
    return storable(decode(file.read(MAX_MANIFEST_BYTES)))


def _stored(zipped: ZippedTree, path: str) -> Blob:
    with zipped.open(path) as file:
        return store(file)
