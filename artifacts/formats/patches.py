"""Patches as `git apply` takes them."""

import base64
import hashlib
import re
import shlex
import zlib
from collections.abc import Iterator
from io import BytesIO

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable, diffs

SUFFIXES = frozenset({".diff", ".patch"})

_NOTHING = b"/dev/null"
_END, _NO_END = "\n", "\n\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_HEADER = re.compile(r'^(?:--- "?a|\+\+\+ "?b)/([^\t\r\n"]+)', re.MULTILINE)
_WITHOUT_HUNKS = ("GIT binary patch", "rename from ", "new file mode ", "deleted file mode ", "new mode ")


def between(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """Returns the patch from `old` to `new`. None stands for a file that does not exist."""
    before, after = _name("a", path), _name("b", path)
    lines = [b"diff --git %s %s\n" % (before, after)]
    if old is None or new is None:
        mode = b"100755" if (old or new or b"").startswith(b"#!") else b"100644"
        lines.append(b"%s file mode %s\n" % (b"new" if old is None else b"deleted", mode))
    lines.append(b"index %s..%s\n" % (_object_id(old), _object_id(new)))
    if any(b"\0" in side or side.count(b"\n") > diffs.MAX_LINES for side in (old or b"", new or b"")):
        lines += [b"GIT binary patch\n", *_literal(new or b""), *_literal(old or b"")]
    elif changed := list(diffs.hunks(_lines(old), _lines(new))):
        lines += [
            b"--- %s\n" % (_NOTHING if old is None else before),
            b"+++ %s\n" % (_NOTHING if new is None else after),
        ]
        lines += (f"{line}{'' if line.endswith(_END) else _NO_END}".encode("latin-1") for line in changed)
    return b"".join(lines)


def verify(path: str, text: str) -> None:
    """Raise unless the text changes something, and each hunk has as many lines as its header says."""
    lines = enumerate(text.removesuffix("\n").split("\n"), 1)
    has_target = has_change = False
    for number, line in lines:
        has_target |= line.startswith("+++ ")
        has_change |= line.startswith(_WITHOUT_HUNKS)
        if has_target and (hunk := _HUNK.match(line)):
            old, new = (int(count or 1) for count in hunk.groups())
            while old or new:
                mark = next(lines, (0, "end"))[1][:1] or " "
                old, new = old - (mark in " -"), new - (mark in " +")
                has_change |= mark in "+-"
                if mark not in " +-\\" or min(old, new) < 0:
                    message = _("{path} is a broken patch: the hunk at line {n} has the wrong number of lines")
                    raise Unreadable(message.format(path=path, n=number))
    if not has_change:
        raise Unreadable(_("{path} is not a patch that changes anything").format(path=path))


def apply_command(patch: str) -> str:
    """Returns the command that applies a patch.

    In a repository's subfolder, a bare `git apply` would silently skip every file.
    """
    return f'git apply --directory="$(git rev-parse --show-prefix 2>/dev/null)" {shlex.quote(patch)}'


def touched(text: str) -> set[str]:
    """Returns the paths in the patch's headers."""
    return {found[1] for found in _HEADER.finditer(text)}


def added(text: str) -> str:
    """Returns the lines that the patch adds."""
    return "\n".join(re.findall(r"^\+(?!\+\+ )(.*)", text, re.MULTILINE))


def _lines(content: bytes | None) -> list[str]:
    # Unlike splitlines, this ends a line only where git does. Latin-1 gives back any bytes as they were.
    return [line.decode("latin-1") for line in BytesIO(content or b"")]


def _name(side: str, path: str) -> bytes:
    name = f"{side}/{path}"
    return ('"{}"'.format(name.replace('"', r"\"")) if re.search('[" ]', name) else name).encode()


def _object_id(content: bytes | None) -> bytes:
    if content is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(content)
    packed = zlib.compress(content)
    for at in range(0, len(packed), 52):
        piece = packed[at : at + 52]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        yield b"%c%s\n" % (length, base64.b85encode(piece, pad=True))
    yield b"\n"
