"""Reads an Office file as a zip of XML parts that refer to each other."""

import posixpath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from django.utils.translation import gettext as _
from lxml import etree

from artifacts.formats import Locked, Unfit
from artifacts.formats.zips import open_zip

Element = Any

OLD_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
"""The signature of an Office 97 file. A password-protected file of a later version is wrapped in that format."""


class Relationship(NamedTuple):
    kind: str
    target: str
    """A part's name, or an address."""


class Package:
    def __init__(self, path: str, file: IO[bytes]) -> None:
        if (is_old := file.read(4) == OLD_OFFICE_FILE) and is_locked(file.read()):
            raise Locked(path=path)
        if is_old:
            raise Unfit(_("it is in the format of Office 97; open it and save it anew"))
        self.archive = open_zip(path, file)
        self._names = {name.lower(): name for name in self.archive.namelist()}
        self.main = self.targets("", "officeDocument")[0]

    def has(self, part: str) -> bool:
        return part.lower() in self._names

    def read(self, part: str) -> bytes:
        return self.archive.read(self._names[part.lower()])

    def xml(self, part: str) -> Element:
        return without_namespaces(self.read(part))

    def relationships(self, part: str) -> dict[str, Relationship]:
        found = {}
        for one in self.xml(listing) if self.has(listing := relationships_of(part)) else []:
            target = one.get("Target", "")
            if one.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")
            found[one.get("Id")] = Relationship(one.get("Type", "").rpartition("/")[2], target)
        return found

    def targets(self, part: str, kind: str) -> list[str]:
        """The parts of one kind that this part refers to."""
        return [one.target for one in self.relationships(part).values() if one.kind == kind and self.has(one.target)]


def is_locked(data: bytes) -> bool:
    return "EncryptedPackage".encode("utf-16-le") in data


def relationships_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def parse_xml(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))


def without_namespaces(data: bytes) -> Element:
    """Parses XML and strips its namespaces, which are nearly all that differs in Strict files.

    `r:id` becomes `r-id`.
    """
    root = parse_xml(data)
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
        for name, value in element.items():
            if name[0] == "{":
                namespace, _brace, local = name.partition("}")
                element.set(f"r-{local}" if namespace.endswith("relationships") else local, value)
    return root


def value_at(element: Element | None, path: str) -> str | None:
    found = None if element is None else element.find(path)
    return None if found is None else str(found.get("val", ""))
