"""The sections that a request names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from teams.reviews.drawing.files import NAME, target_of
from teams.reviews.drawing.text import MAX_MENTIONS, Drawn, Sentence, has

MAX_SECTIONS = 20
MAX_WORDS, MAX_CHINESE_CHARS = 4, 10

_SUFFIXES = {".docx", ".markdown", ".md", ".pdf", ".txt"}

_QUOTED = r"""["“'‘「《][^"”'’」》]{1,60}["”'’」》]"""
_ENDS_A_TITLE = r"and |I |Keep |[a-z]+ing |(?:in|on|of|for|with|as|plus|each|at|to|under|please)\b"
_TITLE = rf"(?:{_QUOTED}|[A-Z][\w&/'-]*(?: (?!{_ENDS_A_TITLE})[\w&/'-]+){{0,3}})"
_TITLES = rf"{_TITLE}(?:(?:,? and |, | & | / |/){_TITLE}){{0,19}}"
_ENGLISH = [
    # "with the headings Costs and Risks", "a section called Next steps"
    re.compile(
        r"\b(?i:(?:sub)?headings?|headers|sections?|chapters)"
        rf"(?: (?:called|titled|named|headed|are|for|on))?:? \(?({_TITLES})"
    ),
    # "with Costs and Risks sections"
    re.compile(rf"\b(?:an?|with|needs|have|has|include|including) ({_TITLES}) (?:sections?|headings?)\b"),
]
_ENGLISH_LIST = re.compile(r"\b(?:headings|sections): ([a-z][a-z ,]+?)\.?$", re.IGNORECASE)
_ANNOUNCES_A_LIST = re.compile(r"(?:headings|sections|章节|小节|标题|部分)\s*:$", re.IGNORECASE)
_KINDS = "(?:部分|章节|小节|小?标题|板块|节|章|块)"
_CHINESE = [
    # 包含背景、方案和风险三个部分
    re.compile(
        rf"(?:包含|包括|含有?|分为|分成|分|要有|需有|有)([^,;:。]{{2,120}}?)这?[一两二三四五六七八九十\d几]\s*个?{_KINDS}"
    ),
    re.compile(rf"(?:包含|包括|含有?|要有|需有|加上?)(?:一个)?\s*((?:{_QUOTED}[、和与及]?)+)\s*这?个?{_KINDS}"),
    # 小标题为：背景、风险
    re.compile(rf"{_KINDS}(?:分别)?(?:为|是|包括|包含|用|:):?\s*([^,;:。]+[、和][^,;:。]+)"),
]


def asked_for(sentences: Sequence[Sentence], targets: Sequence[Drawn]) -> Iterator[Drawn]:
    # A form's sections are meant to be empty.
    if any(has("form", sentence.text) for sentence in sentences):
        return
    lists = ((one, *found) for one in sentences for found in _lists_in(one, islice(sentences, one.number + 1, None)))
    for sentence, at, words, titles in islice(lists, MAX_MENTIONS):
        target = target_of(targets, sentence, at, _SUFFIXES)
        is_asked = sentence.is_certain_at(at) and not has("withdrawing", sentence.before(at))
        is_of_the_material = re.search(r"\b(?:from|in|of|summari[sz]e|read) the\s*$", sentence.before(at), re.I)
        if target and is_asked and not is_of_the_material and 0 < len(titles) <= MAX_SECTIONS:
            yield Drawn(target.model_copy(update={"headings": titles}), words)


def _lists_in(sentence: Sentence, later: Iterable[Sentence]) -> Iterator[tuple[int, str, list[str]]]:
    """The lists of sections in a sentence. Each comes with its start position, its text and its titles."""
    text = sentence.text
    if _ANNOUNCES_A_LIST.search(text):
        items = [one.text for one in takewhile(lambda one: one.introduction == text, later)]
        titles = [re.split(r"[:(]| [-–—] ", item)[0].strip(' *"“”') for item in items]
        yield len(text), ", ".join(titles), titles if all(map(_is_a_title, titles)) else []
        return
    for rule in [*_ENGLISH, _ENGLISH_LIST, *_CHINESE]:
        if matches := list(rule.finditer(text)):
            for found in matches:
                is_a_topic = re.search(r" (?:on|for) $", text[: found.start(1)]) and not re.search(",| and ", found[1])
                yield found.start(), found[0], [] if is_a_topic or NAME.search(found[0]) else _titles_in(found[1])
            return


def _titles_in(words: str) -> list[str]:
    if quoted := re.findall(_QUOTED, words):
        return [title[1:-1].strip(" ,.") for title in quoted if title[1:-1].strip(" ,.")]
    # In a list with commas, only the last "and" separates two titles. An earlier "and" is part of a title.
    *firsts, rest = re.split(r", (?:and )?|、| / ", words)
    titles = [*firsts, *([rest] if ", and " in words else re.split(r" and |以及|和", rest))]
    titles = [title.strip() for title in titles]
    return titles if all(map(_is_a_title, titles)) else []


def _is_a_title(title: str) -> bool:
    if re.search("[一-鿿]", title):
        return 2 <= len(title) <= MAX_CHINESE_CHARS and not re.search("[的等]|以下|下面|如下|至少", title)
    return 0 < len(title.split()) <= MAX_WORDS and not re.match(r"(?:an?|the|one|what|how|why|two|three) ", title)
