"""The numbers of words, pages, slides and rows that a request asks for."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from artifacts.checks import Check, pages
from artifacts.tables.reading import SUFFIXES as TABLE_SUFFIXES
from teams.reviews.drawing.files import NAME, target_of
from teams.reviews.drawing.text import MAX_MENTIONS, WORDS, Drawn, Sentence, has, last, pattern, sentences_of

LEEWAY = 0.25
"""A bare length allows this much either way."""
FEWEST_WORDS = 20
"""Below this, a number of words is more likely a title's, or a list of vocabulary."""

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH = {
    "single": 1,
    **{word: value for value, word in enumerate(_UNITS.split(), 1)},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
_SPELLED = rf"(?:{'|'.join(_ENGLISH)}|hundred|thousand)"
_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_NUMBER = (
    r"(?:\d{1,3}(?:,\d{3})+|\d{1,6}(?:\.\d)?[k千万]?"
    rf"|{_SPELLED}(?:(?:[ -]|(?<=d)[ ]and[ ]){_SPELLED}){{0,4}}"
    r"|[一二两三四五六七八九十百千万]{1,6})"
)
_LENGTH = re.compile(
    rf"""(?:(?P<at_least>{WORDS["at_least"].replace(" ", "[ ]")})|(?P<at_most>{WORDS["at_most"].replace(" ", "[ ]")}))?
    \s*(?:(?:{WORDS["roughly"]}|~|between)\s*)?
    (?<![a-z0-9.第前后])(?<!\d,)(?P<first>{_NUMBER})(?:\s*(?:to|and|[-–—~到至])\s*(?P<second>{_NUMBER}))?(?P<plus>\+)?[\s-]*
    (?:(?P<words>words?\b|个?字(?![段符母节体号典幕样]))
      |(?P<slides>slides?\b|[页张]\s*的?\s*(?:PPT|幻灯片))
      |(?P<pages>page[rs]?\b|页(?![面码眉脚]))
      |(?P<rows>(?:data[ ])?rows?\b|行(?!业)|条(?=数据|记录)))
    (?:\s*(?:(?P<or_more>{WORDS["or_more"].replace(" ", "[ ]")})
      |(?P<or_less>{WORDS["or_less"].replace(" ", "[ ]")})(?!容)))?""",
    re.IGNORECASE | re.VERBOSE,
)
_SUFFIXES = {
    "words": pages.SUFFIXES - {".pptx"},
    "pages": pages.SUFFIXES - {".pptx"},
    "slides": frozenset({".pptx"}),
    "rows": TABLE_SUFFIXES,
}
_OF_THE_MATERIAL = re.compile(
    r"(?:\b(?:this|that|these|the|my|our|attached|from|first|last|top|is|was|has|had|wrote|its|another|extra|by|add|remove"
    r"|drop|delete)|\b(?:of|on|about|for|read|summari[sz]e|review|include|with|add) an?)\s*$"
    r"|(?:这|那|该|原|附件|上传|从|把|将|已有|现有|增加|减少|删|再加|多写)[^,写成到]{0,6}$",
    re.IGNORECASE,
)
_SEVERAL = re.compile(
    r"\b(?:two|three|four|five|six|ten|several|\d+) (?:\S+ ){0,3}?\w+s (?:of|at|in)\s*$"
    r"|\b(?:two|three|four|five|\d+)\s*$"
    r"|[两二三四五六七八九十2-9几]\s*(?:篇|份|封|则|条|段|个?版)",
    re.IGNORECASE,
)
_IS_NO_LENGTH = re.compile(
    r"\s*(?:that|which|from|to describe|limit (?:of|on|in)|of the|a minute|website|site|app|PPT|幻灯|网站|/)", re.I
)


def asked_for(sentences: Sequence[Sentence], targets: Sequence[Drawn]) -> Iterator[Drawn]:
    found: dict[tuple[str, str], list[Drawn]] = {}
    for sentence, length in _mentions(sentences):
        earlier = " ".join(one.text for one in sentences[max(0, sentence.number - 3) : sentence.number])
        unit = next(name for name in _SUFFIXES if length[name])
        at = length.start() + len(length[0]) - len(length[0].lstrip())
        target = target_of(targets, sentence, at, _SUFFIXES[unit])
        if not (target and _is_of_the_whole(sentence, length, at, earlier)) or (unit == "rows" and not targets):
            continue
        if unit == "slides" and not (target.path or "").endswith(".pptx"):
            continue
        if bounds := _bounds(length, "pages" if unit == "slides" else unit):
            drawn = Drawn(target.model_copy(update=bounds), length[0].strip())
            found.setdefault((target.path or "", unit), []).append(drawn)
    for same in found.values():
        # "At least 100 and at most 200" agree. Two lengths that differ must be about different things.
        given = [name for one in same for name in one.check.as_json() if name.startswith(("min_", "max_"))]
        if len(given) == len(set(given)) or (same[0].check.any_file and len(targets) > 1):
            yield from same


def still_asked(check: Check, request: str) -> Check | None:
    """A new length replaces the earlier one. "Longer" lifts only its upper bound, and "shorter" only its lower one."""
    bounds = {name for name in check.as_json() if name.partition("_")[2] in _SUFFIXES}
    is_of_rows = any(name.endswith("rows") for name in bounds)
    if bounds and any(bool(length["rows"]) == is_of_rows for length in _new_lengths(request)):
        return None
    ways = {"max_": has("lengthening", request), "min_": has("shortening", request)}
    lifted = {name for name in bounds if ways[name[:4]]}
    return None if lifted and lifted == bounds else check.model_copy(update=dict.fromkeys(lifted))


def _new_lengths(request: str) -> Iterator[re.Match[str]]:
    """The lengths that the request asks for, leaving out those in a complaint such as "It has only 50 words"."""
    for sentence, length in _mentions(sentences_of(request)):
        before = sentence.before(length.start())
        is_a_count = not length["words"] or _value(length["first"]) >= FEWEST_WORDS
        if is_a_count and not (_OF_THE_MATERIAL.search(before) or has("part", before) or has("only", before)):
            yield length


def _mentions(sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, re.Match[str]]]:
    return islice(((one, length) for one in sentences for length in _LENGTH.finditer(one.text)), MAX_MENTIONS)


def _is_of_the_whole(sentence: Sentence, length: re.Match[str], at: int, earlier: str) -> bool:
    before, after = sentence.before(at), sentence.after(length.end())
    if not sentence.is_certain_at(at) or has("each", before + after) or has("subordinating", before):
        return False
    if _OF_THE_MATERIAL.search(before) or _SEVERAL.search(sentence.text[:at]) or _IS_NO_LENGTH.match(after):
        return False
    if has("program", sentence.text[:at]) and not length["words"]:
        return False
    if not _is_asked_for(sentence, length, at, earlier):
        return False
    # In "write a 100-word introduction" the part is the whole work. In "with a 50-word introduction" it is not.
    verb = last("making", before)
    is_the_object = verb and re.fullmatch(r"\s*(?:me |us )?(?:an?|one|一[份篇段个])?\s*", before[verb.end() :])
    context = before if before.strip() else sentence.before(max(0, at - len(before) - 1))
    return bool(is_the_object) or not has("part", context + re.split(r" (?:on|about|for|with) ", after)[0][:24])


def _is_asked_for(sentence: Sentence, length: re.Match[str], at: int, earlier: str) -> bool:
    """Whether a number is the work's length. It is only if its clause asks for work, or says nothing else."""
    before, after = sentence.before(at), sentence.after(length.end())
    if has("making", before) or has("converting", before) or (length["at_least"] or "").startswith("re"):
        return True
    if re.fullmatch(r"\s*(an?|一[份篇段个])\s*", before, re.IGNORECASE) or NAME.search(before):
        return True
    # "The memo should be about 300 words", of a memo that was asked for.
    if subject := re.match(
        r"\s*(?:the )?(\w+) (?:should|must|can|needs to|has to)\b|\s*([一-鿿]{2,4}?)(?:要|控制|需|请|$)", before, re.I
    ):
        name = (subject[1] or subject[2]).lower()
        if name in f"{earlier} {sentence.text[: at - len(before)]}".lower():
            return True
    rest = pattern("beside_a_length").sub("", before + (after if before.strip() or not length["words"] else ""))
    # A bare "192 pages" may describe anything.
    is_measured = not length["pages"] or before.strip() or _has_a_bound(length) or NAME.search(sentence.text)
    is_terse = sentence.number == 0 and at == 0
    return is_terse or bool(is_measured and not re.search(r"\w", rest))


def _has_a_bound(length: re.Match[str]) -> bool:
    return any(length[name] for name in ("at_least", "at_most", "or_more", "or_less"))


def _bounds(length: re.Match[str], unit: str) -> dict[str, int]:
    first = _value(length["first"])
    least: int | None
    most: int | None
    if length["second"]:
        least, most = first, _value(length["second"])
    elif length["at_least"] or length["or_more"] or length["plus"]:
        least, most = first, None
    elif length["at_most"] or length["or_less"]:
        least, most = None, first
    else:
        least, most = math.ceil(first * (1 - LEEWAY)), math.floor(first * (1 + LEEWAY))
    if first < (FEWEST_WORDS if unit == "words" else 1) or (least and most and least > most):
        return {}
    return {f"{bound}_{unit}": value for bound, value in {"min": least, "max": most}.items() if value}


def _value(number: str) -> int:
    """Parse a number. Returns 0 if it names no single amount, as with 两三百."""
    number = number.lower().replace(",", "")
    if number[0].isalpha() and number.isascii():
        total = group = 0
        for word in re.findall(_SPELLED + r"\b", number):
            if word == "thousand":
                total, group = total + (group or 1) * 1000, 0
            else:
                group = (group or 1) * 100 if word == "hundred" else group + _ENGLISH[word]
        return total + group
    if number[0].isdigit():
        return int(float(number.rstrip("k千万")) * {"k": 1000, **_POWERS}.get(number[-1], 1))
    total, digit, power = 0, 0, 10
    for character in number:
        if character in _POWERS:
            power = _POWERS[character]
            total = (total + digit or 1) * power if character == "万" else total + (digit or 1) * power
            digit = 0
        elif digit:
            return 0
        else:
            digit = _DIGITS[character]
    # 一千五 is 1500.
    return total + digit * power // 10
