"""Paths inside a topic's tree, and the globs that match them."""

import posixpath
import re
import unicodedata
from fnmatch import fnmatchcase

from django.utils.translation import gettext_lazy as _

from yaoyao.core.errors import Invalid
from yaoyao.core.text import one_line

MAX_LENGTH = 255
PATCH_PATH = "changes.patch"
"""Where the server puts the patch that it builds."""
READ_ONLY = re.compile(r"\s*(library|topic|skill):/*(.*)", re.DOTALL)
"""A file outside the topic, such as library://policies/refunds.md. The groups are its scheme and the rest."""


class BadPath(Invalid):
    code = "bad_path"
    message = _("“{path}” is not a file in this topic. Use a relative path such as report.md.")


def normalise(raw: str) -> str:
    path = unicodedata.normalize("NFC", raw.strip()).replace("\\", "/")
    is_folder = path.endswith("/")
    path = posixpath.normpath(re.sub(r"^([A-Za-z]:)?/+", "", path))
    has_controls = any(unicodedata.category(char) in {"Cc", "Cs"} for char in path)
    has_drive = re.search(r"(^|/)[A-Za-z]:", path)
    if is_folder or has_controls or has_drive or path.split("/")[0] in {".", ".."} or len(path) > MAX_LENGTH:
        raise BadPath(path=one_line(raw, 80))
    return path


def is_normal(path: str) -> bool:
    try:
        return normalise(path) == path
    except BadPath:
        return False


def is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def matches(path: str, glob: str) -> bool:
    """Whether the path matches the glob. `*` stays within one folder, and `**` spans any number of folders."""
    if path == glob:
        return True
    parts = path.split("/")
    reached = {0}
    for piece in glob.split("/"):
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not reached:
            return False
    return len(parts) in reached


def beside(document: str, reference: str) -> str:
    """Resolves a path that is relative to a document. The result may lie outside the tree, and then names no file."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(document), reference))
