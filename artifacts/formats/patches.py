"""Patches as `git apply` takes them."""

import base64
import difflib
import hashlib
import re
import zlib
from collections.abc import Iterator
from io import BytesIO

from django.utils.translation import gettext as _

from artifacts.formats import Unreadable

SUFFIXES = frozenset({".diff", ".patch"})
MAX_DIFFED_BYTES = 1_000_000
"""Comparing lines is quadratic at worst, so a larger file is sent whole."""

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_WITHOUT_HUNKS = ("GIT binary patch", "rename from ", "new file mode ", "deleted file mode ", "new mode ")


def between(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """None stands for a file that does not exist."""
    before, after = _name("a", path), _name("b", path)
    lines = [b"diff --git %s %s\n" % (before, after)]
    if old is None or new is None:
        mode = b"100755" if (old or new or b"").startswith(b"#!") else b"100644"
        lines.append(b"%s file mode %s\n" % (b"new" if old is None else b"deleted", mode))
    lines.append(b"index %s..%s\n" % (_object_id(old), _object_id(new)))
    if any(b"\0" in side or len(side) > MAX_DIFFED_BYTES for side in (old or b"", new or b"")):
        lines += [b"GIT binary patch\n", *_literal(new or b""), *_literal(old or b"")]
    else:
        names = (b"/dev/null" if old is None else before, b"/dev/null" if new is None else after)
        changed = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new), *names)
        lines += (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in changed)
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


def _lines(content: bytes | None) -> list[bytes]:
    # Unlike splitlines, this ends a line only where git does.
    return BytesIO(content or b"").readlines()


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
