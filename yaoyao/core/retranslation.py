"""Shows a text that the server stored in one language to a reader of another.

Notices, reasons and notes are stored as finished sentences, which REST returns and models read. Each was made from
messages in our catalog, so it is matched against them, and made again from their translations. What matches no
message stays as it is, and so do names and quoted words.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from gettext import GNUTranslations
from pathlib import Path

from django.utils.translation import get_language

CATALOG = Path(__file__).parents[1] / "locale/zh_Hans/LC_MESSAGES/django.mo"
MAX_LINE_CHARS = 3000
_FIELD = re.compile(r"\{(\w*)(?::[^{}]*)?\}")
_OURS = {"why", "reason", "what", "status", "spent", "parts", "detail", "lacks", "mode", "check", "ways", "failures"}
_OURS |= {"missing", "claims", "cause", "problem", "tally", "where", "about", "sentence"}
"""Fields that hold another of our messages."""
_THEIRS = {"text", "note", "question", "said", "title", "notes", "findings"}
"""Fields that hold someone's own words, of any length."""
_TO_CHINESE = {". ": "。", "; ": "；", ": ": "：", ", ": "，", ".": "。"}
_TO_ENGLISH = {"。": ". ", "；": "; ", "：": ": ", "，": ", ", "、": ", "}
_SEPARATOR = r"[.;:,] |[。；：，、]|\.$"
_PIECE = re.compile(rf"(?:“[^“”]*”|(?!{_SEPARATOR}).)+")


@dataclass(frozen=True)
class _Message:
    source: str
    target: str
    longest_literal: str
    plural_target: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = _FIELD.split(self.source)
        for place in range(len(parts)):
            if place % 2 == 0:
                parts[place] = re.escape(parts[place])
            elif parts[place] == "n":
                parts[place] = r"(\d+(?:[,.]\d+)*)"
            elif parts[place] in _OURS | _THEIRS:
                parts[place] = "(.*)" if place == len(parts) - 2 and not parts[-1] else "(.*?)"
            else:
                parts[place] = r"((?:“[^“”]*”|(?![.;:] |[。；：“]).){1,300}?)"
        # The dot in a file's name ends no sentence.
        ends = {".": "(?= |$)", "?": "(?= |$)", "。": "", "？": ""}
        return re.compile("".join(parts) + ends.get(self.source[-1], rf"(?={_SEPARATOR}|$)"))

    def filled(self, found: re.Match[str], to_chinese: bool) -> str:
        values: dict[str, list[str]] = {}
        for name, value in zip(_FIELD.findall(self.source), found.groups(), strict=True):
            values.setdefault(name, []).append(_line(value, to_chinese) if name in _OURS else value)
        target = self.target if values.get("n") == ["1"] else self.plural_target
        return _FIELD.sub(lambda field: values[field[1]][0], target)


def retranslated(text: str) -> str:
    """The text's first line in the active language. Later lines are a command's output, or a list of names."""
    first, newline, rest = str(text).partition("\n")
    return (_line(first, get_language() == "zh-hans") if len(first) <= MAX_LINE_CHARS else first) + newline + rest


@lru_cache(maxsize=2000)
def _line(line: str, to_chinese: bool) -> str:
    candidates = [one for one in _messages(to_chinese) if one.longest_literal in line]
    separators = _TO_CHINESE if to_chinese else _TO_ENGLISH
    shown, at, is_translated = "", 0, False
    while candidates and at < len(line):
        if separator := re.compile(rf"{_SEPARATOR}| ").match(line, at):
            shown += separators.get(separator[0], separator[0]) if is_translated else separator[0]
            at = separator.end()
            continue
        matches = ((one, found) for one in candidates if (found := one.pattern.match(line, at)))
        if is_translated := bool(match := next(matches, None)):
            assert match
            shown, at = shown + match[0].filled(match[1], to_chinese), match[1].end()
            shown += " " * (not to_chinese and shown.endswith(".") and line[at : at + 1] not in " ")
        elif piece := _PIECE.match(line, at):
            shown, at = shown + piece[0], piece.end()
    return (shown + line[at:]).replace("。 ", "。").rstrip() if shown else line


@cache
def _messages(to_chinese: bool) -> list[_Message]:
    """The most specific come first."""
    with CATALOG.open("rb") as file:
        catalog = vars(GNUTranslations(file))["_catalog"]
    # Python's reader of the compiled catalog drops the English plurals.
    plurals = dict(re.findall(r'msgid "(.*)"\nmsgid_plural "(.*)"', CATALOG.with_suffix(".po").read_text("utf-8")))
    forms: dict[tuple[str, str, str], None] = {}
    for key, chinese in catalog.items():
        english = (key[0] if isinstance(key, tuple) else key).rpartition("\x04")[2]
        plural = plurals.get(english, english)
        for source in [english, plural] if to_chinese else [chinese]:
            forms[(source, chinese, chinese) if to_chinese else (source, english, plural)] = None
    found = []
    for source, target, plural in forms:
        literals = _FIELD.split(source)[::2]
        # A message with hardly any words of its own would match anything.
        has_words = (
            sum(char.isalpha() for char in "".join(literals)) >= (4 if to_chinese else 2) or "{claims}" in source
        )
        if (
            target
            and source
            and has_words
            and set(_FIELD.findall(target + plural)) <= set(_FIELD.findall(source))
            and source != target
        ):
            found.append((-sum(map(len, literals)), _Message(source, target, max(literals, key=len), plural)))
    return [message for _order, message in sorted(found, key=lambda pair: pair[0])]
