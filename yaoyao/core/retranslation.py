"""Shows a text that the server stored in one language to a reader of another.

Notices, reasons and notes are stored as finished sentences, which REST returns and models read. Each was made from
messages in our catalog. So it is parsed back into messages, and made again from their translations. Of the possible
parses, the one that the catalog explains best is taken. Names, and whatever matches no message, stay as they are.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from gettext import GNUTranslations
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from django.utils.translation import get_language

CATALOG = Path(__file__).parents[1] / "locale/zh_Hans/LC_MESSAGES/django.mo"
MAX_LINE_CHARS = 3000
MAX_PIECES = 120
"""A line with more pieces between its punctuation marks is left as it is, because parsing it would be slow."""
MAX_CHARS_COMPARED = 1_000_000
"""A line is also left as it is once this many characters have been compared with messages."""
MAX_PIECES_IN_A_MESSAGE = 12
"""This does not apply to the last message in a text."""
SHORTEST_CLEAR_PHRASE = 16
"""A phrase with fewer characters of its own is vague: see `_Message.is_vague`."""

# A field's name says what it holds: other messages, a label, or someone's own words. `criterion` and `check` have rules
# of their own in `_value`. Any other field holds a name, a number or a list of them.
_SENTENCE_FIELDS = {"why", "reason", "spent", "detail", "lacks", "ways", "failures", "missing", "claims"}
_SENTENCE_FIELDS |= {"cause", "problem", "where", "sentence", ""}
_LABEL_FIELDS = {"status", "mode", "phase", "phases", "tier", "path", "what"}
_FREE_TEXT_FIELDS = {"text", "note", "question", "said", "title", "notes", "findings", "labels"}

_QUOTED = r"“[^“”]*”|`[^`]*`"
_FIELD_PATTERNS = {"n": r"\d+(?:[,.]\d+)*", "claims": "“.*"}
_NAMES = rf"(?:{_QUOTED}|(?![.:] |[。：“`]).){{1,300}}?"
_WITHIN_A_SENTENCE = rf"(?:{_QUOTED}|(?!\. |[。“`]).)*?"
_NOT_PROSE = re.compile(r"[“`].*|[$\d][$\d,.% ]*|.*[./*]\w*")
"""A quotation, a number or a file's name."""
_FIELD = re.compile(r"\{(\w*)(?::[^{}]*)?\}")
_SEPARATOR = re.compile(rf"{_QUOTED}|(?P<mark>[.;:,] |[。；：，、] ?|\.$|(?<=[?？]) )")
_CHINESE_MARKS = {".": "。", ";": "；", ":": "：", ",": "，"}
_ENGLISH_MARKS = {"。": ". ", "；": "; ", "：": ": ", "，": ", ", "、": ", "}


class _TooRepetitive(Exception):
    """Someone's words repeat a phrase so often that they look like hundreds of nested messages."""


class _Parse(NamedTuple):
    text: str
    explained: int = 0
    """How many characters of the original are the catalog's own."""


_explained = attrgetter("explained")


@dataclass(frozen=True)
class _Message:
    """A message of the catalog, in one direction and without its final full stop."""

    source: str
    target: str
    plural_target: str
    is_vague: bool
    """A short phrase, such as “Reading {subject}”, which would also match what people write."""
    is_label: bool
    """A label, such as a status, is also a usual word, so it is translated only where a label is expected."""

    @cached_property
    def literals(self) -> list[str]:
        return _FIELD.split(self.source)[::2]

    @cached_property
    def longest_literal(self) -> str:
        return max(self.literals, key=len)

    @cached_property
    def ends_with_free_text(self) -> bool:
        return self.source.endswith(tuple(f"{{{field}}}" for field in _FREE_TEXT_FIELDS))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = _FIELD.split(self.source)
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = (f"({self._pattern_of(name)})" for name in parts[1::2])
        return re.compile("".join(parts))

    def _pattern_of(self, field: str) -> str:
        if field in _FIELD_PATTERNS:
            return _FIELD_PATTERNS[field]
        is_long = field in _SENTENCE_FIELDS | _FREE_TEXT_FIELDS | {"criterion"}
        # An opening field would otherwise take in the sentences before its own.
        if field == "check" or (is_long and self.source.startswith(f"{{{field}}}")):
            return _WITHIN_A_SENTENCE
        return ".*?" if is_long else _NAMES


@dataclass
class _Parser:
    to_chinese: bool
    messages: list[_Message]
    chars_compared: int = 0

    def __post_init__(self) -> None:
        self.parse = cache(self._parse)

    def _parse(self, text: str, has_labels: bool = False) -> _Parse:
        """The best parse of a text as a row of messages and unknown pieces, with punctuation between them."""
        marks = [found.span("mark") for found in _SEPARATOR.finditer(text) if found["mark"]]
        best = self._as_one_message(text, has_labels)
        # Of two equally good parses, the one with the longer first message is kept.
        for end, start in [*marks[-1:], *reversed(marks[:-1][:MAX_PIECES_IN_A_MESSAGE])]:
            head = self._as_one_message(text[:end], has_labels)
            if head.explained or end == marks[0][0]:
                joined = self._joined(head, text[end:start], self.parse(text[start:], has_labels))
                best = max(best, joined, key=_explained)
        return best

    def notice(self, text: str) -> _Parse:
        """Parses a notice. It may open with a label, such as a result's status, or be only a label, as a heading is."""
        if not (opening := re.match(r"([^.。:：]+)(\. |。|\.$|$)(.*)", text)):
            return self.parse(text)
        with_label = self._joined(self._as_one_message(opening[1], True), opening[2], self.parse(opening[3]))
        return max(self.parse(text), with_label, key=_explained)

    def criterion(self, text: str) -> _Parse:
        """Parses a criterion. Only its check is translated, which is either the whole text or its end in brackets."""
        if found := re.fullmatch(r"(.*) \[(.*)\]", text):
            sentence, check = (self._as_one_message(part, False) for part in found.groups())
            return _Parse(f"{sentence.text} [{check.text}]", sentence.explained + check.explained)
        return self._as_one_message(text, False)

    def _joined(self, head: _Parse, mark: str, tail: _Parse) -> _Parse:
        if head.explained or (tail.explained and mark.strip() in ":："):
            mark = (_CHINESE_MARKS if self.to_chinese else _ENGLISH_MARKS).get(mark.strip(), mark)
        return _Parse((head.text + mark + tail.text).rstrip(), head.explained + tail.explained)

    def _as_one_message(self, text: str, has_labels: bool) -> _Parse:
        parses = [_Parse(text)]
        for message in self.messages:
            if message.longest_literal not in text or (message.is_label and not has_labels):
                continue
            self.chars_compared += len(text)
            if self.chars_compared > MAX_CHARS_COMPARED:
                raise _TooRepetitive
            # A final full stop is punctuation between messages, unless it ends someone's own words.
            if (message.ends_with_free_text or not text.endswith((".", "。"))) and (
                found := message.pattern.fullmatch(text)
            ):
                parses.append(self._filled(message, found))
        return max(parses, key=_explained)

    def _filled(self, message: _Message, found: re.Match[str]) -> _Parse:
        values = {
            name: self._value(name, value, len(found[0]))
            for name, value in zip(_FIELD.findall(message.source), found.groups(), strict=True)
        }
        may_not_be_prose = values.keys() - _FREE_TEXT_FIELDS if message.is_vague else values.keys() & {"path"}
        if not all(values[name].explained or _NOT_PROSE.fullmatch(values[name].text) for name in may_not_be_prose):
            return _Parse(found[0])
        target = message.target if values.get("n") == _Parse("1") else message.plural_target
        explained = sum(map(len, message.literals)) + sum(value.explained for value in values.values())
        return _Parse(_FIELD.sub(lambda field: values[field[1]].text, target), explained)

    def _value(self, field: str, value: str, message_length: int) -> _Parse:
        if field == "criterion":
            return self.criterion(value)
        if field == "check":
            # A check's only label is “exists”. A capital letter shows that the word is someone's own.
            return max(self._as_one_message(value, value == value.lower()), self.parse(value), key=_explained)
        if field in _SENTENCE_FIELDS | _LABEL_FIELDS and len(value) < message_length:
            return self.parse(value, field in _LABEL_FIELDS)
        return _Parse(value)


def retranslated(text: str, *, is_criterion: bool = False) -> str:
    """The text's first line in the active language. Later lines are a command's output, or a list of names."""
    first, newline, rest = str(text).partition("\n")
    if len(first) <= MAX_LINE_CHARS and len(_SEPARATOR.findall(first)) <= MAX_PIECES:
        first = _line(first, get_language() == "zh-hans", is_criterion)
    return first + newline + rest


@lru_cache(maxsize=2000)
def _line(line: str, to_chinese: bool, is_criterion: bool) -> str:
    parser = _Parser(to_chinese, [one for one in _messages(to_chinese) if one.longest_literal in line])
    try:
        best = parser.criterion(line) if is_criterion else parser.notice(line)
    except (_TooRepetitive, RecursionError):
        return line
    return best.text if best.explained else line


@cache
def _messages(to_chinese: bool) -> list[_Message]:
    found: list[_Message] = []
    for english, plural, chinese in _catalog():
        is_sentence = english.endswith((".", "?")) or ". " in english
        is_label = not (is_sentence or "{" in english) and len(english.split()) <= (2 if english[0].isupper() else 1)
        is_vague = len(_FIELD.sub("", english)) < SHORTEST_CLEAR_PHRASE and not (is_sentence or ": {" in english)
        english, plural, chinese = (one.removesuffix(".").removesuffix("。") for one in (english, plural, chinese))
        sources = [english, plural, english.lower() if is_label else english] if to_chinese else [chinese]
        targets = (chinese, chinese) if to_chinese else (english, plural)
        found += (_Message(form, *targets, is_vague, is_label) for form in sources)
    # A message with hardly any words of its own would match anything.
    fewest_letters = 2 if to_chinese else 1
    usable = (
        one
        for one in found
        if sum(char.isalpha() for char in "".join(one.literals)) >= fewest_letters
        and set(_FIELD.findall(one.target + one.plural_target)) <= set(_FIELD.findall(one.source))
        and one.source != one.target
    )
    # A check is described after its path and a colon, with no message of its own.
    source, target = ("{path}: {check}", "{path}：{check}")[:: 1 if to_chinese else -1]
    return [*dict.fromkeys(usable), _Message(source, target, target, is_vague=True, is_label=False)]


def _catalog() -> Iterator[list[str]]:
    """Each message in English, in the English plural and in Chinese, with doubled braces made single."""
    with CATALOG.open("rb") as file:
        compiled = vars(GNUTranslations(file))["_catalog"]
    # Python's reader of the compiled catalog drops the English plurals.
    plurals = dict(re.findall(r'msgid "(.*)"\nmsgid_plural "(.*)"', CATALOG.with_suffix(".po").read_text("utf-8")))
    for key, chinese in compiled.items():
        if english := (key[0] if isinstance(key, tuple) else key).rpartition("\x04")[2]:
            forms = english, plurals.get(english, english), chinese
            yield [re.sub(r"([{}])\1", r"\1", form) for form in forms]
