"""Which sources a sentence cites: by an address, a footnote, a number in a list of references, or a file's name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from artifacts import citations
from artifacts.tracing.passages import Span
from artifacts.tracing.sources import Source
from artifacts.tracing.vocabulary import any_of

_MARK = re.compile(r"\[\^([\w-]+)\]|[\[【]([\w,， –-]{1,40})[\]】](?!\()|(?<![\d)])\^(\d{1,3})\b")
_DEFINITION = re.compile(
    r"^[ \t>*-]*(?:\\?[\[【]\^?([\w-]{1,40})\\?[\]】]|(\d{1,3})[.)、] )(.*(?:\n {2,}\S.*)*)", re.MULTILINE
)
_REFERENCES = re.compile(
    rf"^[#* \d.、一二三四五六七八九十]*{any_of('references')}[*:： ]*$((?:\n(?!#).*)*)", re.MULTILINE
)
_FILE_NAME = re.compile(r"\.[A-Za-z]{2,4}(?![A-Za-z])")


@dataclass(frozen=True)
class Cited:
    sources: frozenset[Source] = frozenset()
    unread: tuple[str, ...] = ()
    """Addresses and files of which the tracer has no text."""

    def __bool__(self) -> bool:
        return bool(self.sources or self.unread)

    @property
    def names(self) -> str:
        return ", ".join([*sorted(source.name for source in self.sources), *self.unread])


class Catalogue:
    """The sources, by each name under which they can be cited."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.pages: defaultdict[str, list[Source]] = defaultdict(list)
        self.files: defaultdict[str, list[Source]] = defaultdict(list)
        for source in sources:
            for address in source.addresses:
                self.pages[citations.canonical(address)].append(source)
            if source.kind == "file":
                self.files[PurePosixPath(source.name).name.lower()].append(source)
        self.name_lengths = sorted(set(map(len, self.files)), reverse=True)

    def named_in(self, text: str) -> Iterator[Source | str]:
        for url in citations.cited(text):
            text = text.replace(url, " ")
            if page := citations.among(url, self.pages):
                yield from self.pages[page]
            else:
                # A URL that appears in one of the user's own files counts as a citation of that file.
                giving = [one for one in self.sources if one.kind == "file" and url in one.text]
                yield from giving or self._saved_copies(url) or (url,)
        for suffix in _FILE_NAME.finditer(text := text.lower()):
            names = (text[max(0, suffix.end() - length) : suffix.end()] for length in self.name_lengths)
            name = next((name for name in names if name in self.files), "")
            start = suffix.end() - len(name)
            # "old-prices.csv" does not cite "prices.csv".
            is_a_tail = re.search(r"[a-z0-9][_-]?\Z", text[max(0, start - 2) : start])
            namesakes = [] if is_a_tail else self.files.get(name, [])
            paths = {one: one.name.lower().rpartition("://")[2] for one in namesakes}
            in_full = [one for one, path in paths.items() if "/" in path and text.endswith(path, 0, suffix.end())]
            yield from in_full or namesakes

    def _saved_copies(self, url: str) -> list[Source]:
        """Returns the files that are named like the last part of the URL, and so may be saved copies of the page."""
        name = citations.canonical(url).partition("?")[0].partition("/")[2].rpartition("/")[2].lower()
        return [one for suffix in ("", ".html") for one in self.files.get(name + suffix, []) if name]


class Citations:
    """The citations in one document."""

    def __init__(self, text: str, catalogue: Catalogue) -> None:
        self.text, self.catalogue = text, catalogue
        self.of = cache(self._of)  # This is cached because every cell of a row asks for it.
        self.lists = [found.span(1) for found in _REFERENCES.finditer(text)]
        self.notes = {
            (found[1] or found[2]).lower(): found[3]
            for found in _DEFINITION.finditer(text)
            if found[1] or self._is_listed(found.start()) or citations.cited(found[3])
        }

    def _of(self, start: int, end: int) -> Cited:
        sentence = self.text[start:end]
        notes = [self.notes.get(label, "") for label in _labels(sentence)]
        named = [one for text in [sentence, *notes] for one in self.catalogue.named_in(text)]
        unread = (one if isinstance(one, str) else one.name for one in named if isinstance(one, str) or one.problem)
        readable = frozenset(one for one in named if isinstance(one, Source) and not one.problem)
        return Cited(readable, tuple(dict.fromkeys(unread)))

    def entries(self) -> Iterator[Span]:
        """Yields the lines of the reference lists, whose volumes, pages and titles are not claims."""
        for start, end in self.lists:
            for line in re.compile(r"^(?!\[\^).*(?:https?://|www\.|\b(?:19|20)\d\d\b).*", re.MULTILINE).finditer(
                self.text, start, end
            ):
                if _DEFINITION.match(line[0]) or line[0].startswith(("-", "*")):
                    yield line.span()

    def _is_listed(self, at: int) -> bool:
        return any(start <= at < end for start, end in self.lists)


def paths_named(text: str, paths: Iterable[str]) -> list[str]:
    """The paths that the text names: in full, or by a file's name that no other of them has."""
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        by_name[path.rpartition("/")[2].lower()].append(path)
    for url in citations.cited(text):
        text = text.replace(url, " ")
    text, lengths, found = text.lower(), sorted(set(map(len, by_name)), reverse=True), []
    for end in (suffix.end() for suffix in _FILE_NAME.finditer(text)):
        starts = (end - length for length in lengths if length <= end and text[end - length : end] in by_name)
        # "old-prices.csv" does not name "prices.csv".
        if (start := next(starts, None)) is not None and not re.match(r"[a-z0-9_-]", text[start - 1 : start]):
            namesakes = by_name[text[start:end]]
            found += [path for path in namesakes if len(namesakes) == 1 or text.endswith(path.lower(), 0, end)]
    return list(dict.fromkeys(found))


def _labels(sentence: str) -> Iterator[str]:
    for mark in _MARK.finditer(sentence):
        for label in re.split("[,，] ?", (mark[1] or mark[2] or mark[3]).lower()):
            span = re.fullmatch(r"(\d{1,3})[–-](\d{1,3})", label)
            yield from map(str, range(int(span[1]), int(span[2]) + 1)) if span else [label]
