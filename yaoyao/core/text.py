import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

# Han, kana and hangul: scripts in which each character counts as a word.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+(?:['’.,-][^\W_{CJK}]+)*")
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_INVISIBLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def fold(text: str) -> str:
    """Normalises the case and character width of text, for comparison."""
    return unicodedata.normalize("NFKC", text).casefold()


def same_words(first: str, second: str) -> bool:
    """Whether two texts differ at most in case, character width and spacing."""
    return fold(first).split() == fold(second).split()


def count_words(text: str) -> int:
    return sum(1 for _ in _WORD.finditer(text))


def storable(text: str) -> str:
    """Replace the NULs and lone surrogates that databases refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def size_of(text: str) -> int:
    """Returns the size of the text in bytes of UTF-8."""
    return len(text.encode(errors="replace"))


def clipped(text: str, size: int) -> str:
    """Truncates the text to at most `size` bytes of UTF-8."""
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def one_line(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def visible(text: str) -> str:
    """Escapes characters that are invisible or reorder others, so that a person can see exactly what the text says."""
    return _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def dollars(amount: Decimal) -> str:
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Masks secrets in another program's output.

    Short values such as “1” or “true” are settings, and are not masked.
    """
    for secret in secrets:
        for part in (secret, secret.rpartition(" ")[2]):
            text = text.replace(part, "[key]") if len(part) >= 6 else text
    return text
