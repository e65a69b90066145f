import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from charset_normalizer import CharsetMatch, from_bytes

# Han, kana and hangul: scripts in which each character counts as a word.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+(?:['’.,-][^\W_{CJK}]+)*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_INVISIBLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def decode(data: bytes) -> str | None:
    """The text in a person's file, or None if it holds none."""
    match = _best_match(data)
    return None if match is None else str(match)


def encoding_of(data: bytes) -> str:
    match = _best_match(data)
    return "utf_8" if match is None or "utf_8" in match.could_be_from_charset else match.encoding


def _best_match(data: bytes) -> CharsetMatch | None:
    # Without the list, short GBK text is taken for Korean. Unless UTF-8 goes first, its accents are taken for GBK.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"], threshold=math.inf)
    return min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)


def fold(text: str) -> str:
    """Text as it is compared: without case or width."""
    return unicodedata.normalize("NFKC", text).casefold()


def count_words(text: str) -> int:
    return sum(1 for _ in _WORD.finditer(text))


def storable(text: str) -> str:
    """Replace the NULs and lone surrogates that databases refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def size_of(text: str) -> int:
    """In bytes of UTF-8."""
    return len(text.encode(errors="replace"))


def clipped(text: str, size: int) -> str:
    """As much of its beginning as fits into so many bytes of UTF-8."""
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def one_line(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def visible(text: str) -> str:
    """With escapes for the characters that draw nothing or reorder others, for a person who must know what it says."""
    return _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def dollars(amount: Decimal) -> str:
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """For what another program said. A value as short as “1” or “true” is a setting, and no secret."""
    for secret in secrets:
        for part in (secret, secret.rpartition(" ")[2]):
            text = text.replace(part, "[key]") if len(part) >= 6 else text
    return text
