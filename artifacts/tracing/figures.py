"""Finds a document's figures: the numbers that state a fact, rather than a date or a label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from artifacts.tracing import numbers
from artifacts.tracing.numbers import Number
from artifacts.tracing.passages import Passage
from artifacts.tracing.vocabulary import any_of

LARGEST_SMALL_NUMBER = 10
_YEAR = r"1[5-9]\d\d|20\d\d"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?:[ruciletyos][a-z]{0,5}|ember)?\b\.?"
_DAY = r"(?:[12]\d|3[01]|0?\d)(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?:[ ]?(?:[-–]|to|and)[ ]?{_DAY})?"
_FENCE = re.compile(r"^ *(```|~~~) *(?P<language>[\w+#-]{0,20}).*\n(?P<code>(?:.*\n)*?)(?: *\1|.*\Z)", re.MULTILINE)
_LOOKS_LIKE_CODE = re.compile(r"[;{}]$|\w\(|\w ?= ?\S|^\s*[$>] |(?<!\S)--?[a-z]", re.MULTILINE)
_NOT_PROSE = re.compile(
    r"""!\[[^\]\n]{0,300}\]\([^)\n]{0,2000}\)|\]\([^\s)]{0,2000}\)|(?:https?://|www\.)[!-~]+
      |`(?!(?:[A-Z]{3}\ ?|\W)?[\d,.]+\ ?(?:%|[a-z]+)?`)(?<![\w%]`)[^`\n]{1,200}`
    |\[Comment(?:\ by|\ on|:)[^\]\n]{0,2000}\]|\[\^?\d{1,3}(?:[,–-]\ ?\d{1,3})*\](?!\()|\[\^\w+\]
      |</?[a-z][^<>\n]{0,200}>|&\#\d+;""",
    re.VERBOSE,
)
_NO_FIGURES = re.compile(
    rf"""(?<![A-Za-z0-9_.@-])[A-Za-z0-9_.-]{{1,80}}(?:@[A-Za-z0-9.-]+|\.(?:csv|xlsx?|docx|pdf|md|txt|pptx|png|json|py))(?![A-Za-z])
    |(?<![\d.,$])(?:
      \d{{4}}[-/.]\d\d?(?:[-/.]\d\d?)?(?![\d%])(?<!\d{{4}}\.\d)(?<!\d{{4}}\.\d\d)
      |\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{{2,4}}|\d\d?\.[0-5][05]-\d\d?\.[0-5][05](?![\d%]|\ ?[mbk万亿])
      |(?:19|20)\d\d\ ?[–/-]\ ?\d\d(?![\d%.,]\d|[\d%])|\d\d?[:：]\d\d(?::\d\d)?|24/7
      |\+\d[\d\ ()-]{{8,20}}\d|\d+(?:-\d+){{2,}}
      |{_DAYS}[\ -](?:of\ )?{_MONTH}(?:-\d\d\b)?|\d\d?(?:\.\d\d)?\ ?[ap]\.?m\b|\d\d?/\d\d?(?![\d,.]\d|\d)
      |(?:\d\d?\ ?[-–至到]\ ?)?\d\d?\ ?[月日号](?![均元])|\d\d\ ?(?:世纪|年代)|\d{{4}}\ ?(?:年|财年)
      |\d\d?[点时](?:\d\d分|整|半)|0\d{{2,3}}-\d{{7,8}}|7[×x*]24|\d+(?:[楼层室]|会议室)|618(?=大促|购物)
    )
    |\b{_MONTH}[\ -]['’]?{_DAYS}(?![\d%]|[.,]\d|\ (?:[mb]illion|thousand|percent))|['’]\d\d\b
    |^[\ \t>*\#]*(?:\d+(?:\.\d+)*[.)、](?!\d)|[(（]\d+[)）]|[一二三四五六七八九十]+、)
    |^[\#*\ ]*\d\d?(?:\.\d\d?)+\ (?=[A-Z][a-z]|(?![万亿千倍个元人])[\u4e00-\u9fff])(?=[^.。\d\n]{{1,60}}$)
    |(?<!10)\^\(?-?\d+|[一二三四五六七八九十]+[月日号]|双十[一二]|十[三四]五|二十大|一成不变|[$€£]['’]?000(?![\d,])""",
    re.VERBOSE | re.MULTILINE,
)
_NUMBERED = re.compile(rf"(?:{any_of('numbering')}|[#§№]) ?(?:[\d.]+ ?(?:[-–,]|and|to) ?)?$")
_AFTER_A_NAME = re.compile(r"(?:[\w,;)] [A-Z][\w&]*|\b[A-Z][A-Z&]+|\b[a-z]+[A-Z]\w*) $")
_IN_A_NAME = re.compile(r"(?:[A-Za-z_]|[A-Z][\w-]*-)$", re.ASCII)
_UNIT = re.compile(rf"{any_of('attached_units')}(?!\d)|(?![A-Za-z_]|-[A-Z]\b)")
_COUNTED = re.compile(rf" ?[多余]?{any_of('counted')}")
_PLURAL = re.compile(r" (?:[a-z]+ )?[a-z]{3,}s\b")
_DATED = re.compile(r"\b(?:in|since|by|for|until|during|the|its|our|their) $", re.IGNORECASE)
_AMOUNTING, _DATING = re.compile(rf"{any_of('amounting')} ?$"), re.compile(any_of("dating"))
_LABEL_COLUMN = re.compile(any_of("label_columns"))
_ABOUT, _ABOVE, _BELOW = (re.compile(rf"{any_of(name)}[ *]*$") for name in ("about", "above", "below"))
_CHINESE_AMOUNT = re.compile(rf"[多余]?(?:{any_of('counted')}|[倍天岁]|美元|小时|公[里斤])")


@dataclass(frozen=True, eq=False)
class Figure:
    number: Number
    readings: list[Number]
    """The number's possible readings, with the scale or the percent sign that its table's headings give it."""
    may_be_rounded: bool = False
    """The text says that the figure is approximate, so all its trailing zeros may stand for other digits."""
    direction: int = 0
    """1 after “more than”, and -1 after “nearly”."""
    may_lack_its_unit: bool = False


def prose_of(text: str) -> str:
    """Replaces code, URLs and citation marks with blanks, so that all other text keeps its offset."""

    def without_code(block: re.Match[str]) -> str:
        is_code = block["language"] not in {"", "text", "txt", "md", "markdown", "csv"}
        return _blank(block) if is_code or _LOOKS_LIKE_CODE.search(block["code"]) else block[0]

    return _NOT_PROSE.sub(_blank, _FENCE.sub(without_code, numbers.narrow(text)))


def without_labels(prose: str) -> str:
    """Replaces dates, times and numbering with blanks."""
    return _NO_FIGURES.sub(_blank, prose)


def in_passage(text: str, passage: Passage) -> Iterator[Figure]:
    """Yields the figures in a passage. `text` must be the result of `without_labels`."""
    table = passage.table
    is_a_label = table and passage.row and _LABEL_COLUMN.fullmatch(table.column_labels[passage.column])
    for number in numbers.find(text, passage.start, passage.end):
        before = text[max(passage.start, number.start - 30) : number.start]
        after = text[number.end : min(passage.end, number.end + 30)]
        readings = _in_its_table(number, passage) if table and passage.row >= table.header_rows else number.readings()
        is_alone = bool(table) and not (before + after).strip(" *_-−+()")
        written = text[number.start : number.end]
        if is_a_label and number.is_bare and "," not in written:
            continue
        if _states_something(number, written, before, after, readings if is_alone else []) or (
            is_alone and _is_an_amount_and_no_year(written, passage)
        ):
            is_more = (
                _ABOVE.search(before)
                or re.search(r"[多余+]", text[number.start : number.end + 1])
                or after[:2] == "以上"
            )
            direction = 1 if is_more else -1 if _BELOW.search(before) else 0
            is_rounded = bool(direction or _ABOUT.search(before) or "左右" in after[:5])
            yield Figure(
                number,
                readings,
                is_rounded,
                direction,
                is_alone and all(one.scale == 1 and not one.is_percent for one in readings),
            )


def _states_something(number: Number, written: str, before: str, after: str, in_table: list[Number]) -> bool:
    if _IN_A_NAME.search(before) and not number.currency:
        return False
    if number.is_spelled:
        is_vague = written.lower().startswith("a ") and number.step == 1 and not _COUNTED.match(after)
        is_an_idiom = is_vague or before.endswith(("第", "上", "成"))
        has_a_unit = written.isascii() or not number.is_bare or _CHINESE_AMOUNT.match(after)
        return bool(has_a_unit) and not is_an_idiom and (number.is_percent or number.value > LARGEST_SMALL_NUMBER)
    if re.fullmatch(r"(?:4|8)K|401 ?k", written):
        return False
    if not all(one.is_bare for one in number.readings()):
        return True
    if not _UNIT.match(after) or re.fullmatch(r"0\d+", written) or (_NUMBERED.search(before) and "," not in written):
        return False
    is_counted = _COUNTED.match(after)
    if re.fullmatch(rf"{_YEAR}|\d{{11,}}", written):
        return bool(is_counted or _AMOUNTING.search(before)) and not _DATED.search(before)
    if _AFTER_A_NAME.search(before) and re.fullmatch(r"\d{1,4}|[12]?\d\.\d\d?", written):
        return bool(is_counted or _PLURAL.match(after)) and number.digits > LARGEST_SMALL_NUMBER
    return number.step < 1 or number.digits > LARGEST_SMALL_NUMBER or not all(one.is_bare for one in in_table)


def _is_an_amount_and_no_year(written: str, cell: Passage) -> bool:
    """Whether a cell that looks like a year is an amount, such as 1875 under “Orders”."""
    table = cell.table
    assert table
    if not (re.fullmatch(_YEAR, written) and cell.row and cell.column):
        return False
    return not _DATING.search(f"{table.column_labels[cell.column]} {table.row_label(cell.row)}")


def _in_its_table(number: Number, cell: Passage) -> list[Number]:
    table = cell.table
    assert table
    if number.scale != 1 or number.is_percent or number.otherwise:
        return number.readings()
    labels = f"{table.column_labels[cell.column]} {table.row_label(cell.row)}"
    if "%" in labels or "％" in labels:
        return [replace(number, is_percent=True), number]
    number = replace(number, currency=number.currency or table.column_currencies[cell.column])
    if own := numbers.stated_scales(labels):
        # “Length (m)” may mean metres.
        return [*(replace(number, scale=scale) for scale in own), *[number] * ("(m)" in labels)]
    return [number, *(replace(number, scale=scale) for scale in table.scales)]


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])
