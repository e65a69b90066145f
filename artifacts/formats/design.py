"""The colours and fonts that documents, slides, workbooks and charts share."""

import re
import unicodedata

from yaoyao.core.text import CJK

ACCENT, INK, MUTED, RULE, TINT = "0D7264", "1F2328", "5F6670", "D5D9DC", "EEF4F2"
SERIES = [ACCENT, "D98A1F", "3B6FC4", "B4463E", "7A5BB5", "6B8E23", "8C6D52", "C45A9A", "5AA9B8", "777777"]
FONT, CHINESE_FONT, CODE_FONT = "Calibri", "Microsoft YaHei", "Consolas"

UNBROKEN = re.compile(rf"[{CJK}]|[^\s{CJK}]+|\n|[^\S\n]+")
"""The pieces between which a line may break."""


def width_of(text: str) -> float:
    """Estimates the text's width in ems, slightly above what common fonts need."""
    if text.isascii():
        narrow, wide = sum(map(text.count, " .,:;!|'ijlI()")), sum(map(text.count, "mwMW@%"))
        return 0.54 * len(text) - 0.24 * narrow + 0.3 * wide + 0.1 * sum(map(str.isupper, text))
    return sum(
        width_of(one) if one.isascii() else 1 if unicodedata.east_asian_width(one) in "WFA" else 0.6 for one in text
    )


def is_chinese(text: str) -> bool:
    return bool(re.search("[\u4e00-\u9fff]", text))
