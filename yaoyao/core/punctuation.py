"""Putting pieces of a message together, with the punctuation of the reader's language."""

from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import pgettext


def listed(items: Iterable[str]) -> str:
    return pgettext("between items", ", ").join(items)


def clauses(parts: Iterable[str]) -> str:
    return pgettext("between clauses", "; ").join(parts)


def headed(heading: object, text: object) -> str:
    return _("{heading}: {text}").format(heading=heading, text=text)


def without_full_stop(sentence: object) -> str:
    """Removes the final full stop from a sentence, so that it can become part of another sentence."""
    return str(sentence).rstrip(".。")


def with_full_stop(words: str) -> str:
    """Ends someone's words with a full stop if they have none, so that another sentence can follow them."""
    if not words[-1:].isalnum():
        return words
    return words + ("。" if "\u4e00" <= words[-1] <= "\u9fff" else ".")


def quoted(items: Iterable[str]) -> str:
    return listed(f"“{item}”" for item in items)
