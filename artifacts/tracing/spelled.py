"""Numbers that are written in words, in English and in Chinese."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ONES = (
    "one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {
    **{word: value for value, word in enumerate(_ONES.split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{digit: value for digits in ("零一二三四五六七八九", "〇壹两") for value, digit in enumerate(digits)},
}
_FACTORS = {"dozen": 12, "hundred": 100, "十": 10, "百": 100, "千": 1000}
_GROUPS = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "万": 1e4, "亿": 1e8}

_BELOW_100 = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ](?:{'|'.join(_ONES.split()[:9])})\b)?|{'|'.join(_ONES.split())})\b"
)
_LARGE = r"(?:dozen|hundred|thousand|[mb]illion|trillion)\b"
_ENGLISH = re.compile(
    rf"\b(?=[aefnost])(?:{_BELOW_100}|a(?= {_LARGE}))"
    rf"(?:(?: {_LARGE}){{1,2}}(?:(?<=hundred) and| and(?! {_BELOW_100} {_LARGE}))?"
    rf" {_BELOW_100}){{0,4}}(?: {_LARGE}){{0,2}}",
    re.IGNORECASE,
)
_CHINESE = re.compile(
    r"(?<![\d几数])[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,24}(?:点[零一二三四五六七八九]{1,6}[万亿]{0,2})?"
)
_TWO_DIGITS = re.compile("[一二两三四五六七八九]{2}|十十")


class Spelled(NamedTuple):
    start: int
    end: int
    digits: float
    step: float
    scale: float


def find(text: str) -> Iterator[Spelled]:
    for found in _ENGLISH.finditer(text):
        words = [word for word in re.split("[- ]", found[0].lower()) if word != "and"]
        share = 0.5 if text[max(0, found.start() - 5) : found.end()].lower().startswith("half a ") else 1
        yield _number(found, share * _whole(words), 1 if share == 1 else 0.1, _GROUPS.get(words[-1], 1))
    for found in _CHINESE.finditer(text):
        # 二三十 is “twenty or thirty”, and 二〇二四 is a year.
        if not _TWO_DIGITS.search(found[0].partition("点")[0]):
            yield _chinese(found)


def _chinese(found: re.Match[str]) -> Spelled:
    whole, _point, rest = found[0].partition("点")
    if decimals := rest.rstrip("万亿"):
        fraction = float("0." + "".join(str(_SMALL[digit]) for digit in decimals))
        scale = _whole(["一", *rest[len(decimals) :]])
        return _number(found, (_whole(list(whole)) + fraction) * scale, 10.0 ** -len(decimals), scale)
    value = _whole(list(whole))
    if len(whole) > 2 and whole[-1] in _SMALL and (unit := {**_FACTORS, **_GROUPS}.get(whole[-2], 0)) > 10:
        # 三万五 is short for 三万五千.
        value += _SMALL[whole[-1]] * (unit / 10 - 1)
    return _number(found, value, 1, _whole(["一", *whole[len(whole.rstrip("万亿")) :]]))


def _number(found: re.Match[str], value: float, step: float, scale: float) -> Spelled:
    return Spelled(found.start(), found.end(), value / scale, step, scale)


def _whole(words: list[str]) -> float:
    total = group = last = 0.0
    largest = 0.0
    for word in words:
        if word in _FACTORS:
            group, last = group + (last or 1) * _FACTORS[word], 0
        elif size := _GROUPS.get(word):
            total = (total + group + last) * size if size > largest else total + (group + last) * size
            group, last, largest = 0, 0, max(size, largest)
        else:
            last += _SMALL.get(word, 1)
    return total + group + last
