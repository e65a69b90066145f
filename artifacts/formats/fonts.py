"""Finding the system's fonts for the characters that our own font lacks."""

import re
import unicodedata
from contextlib import suppress

from django.utils.translation import gettext as _

from yaoyao.core.errors import Conflict
from yaoyao.core.text import CJK

OWN_FAMILY = "DejaVu Sans"
"""This font comes with matplotlib, and has the Latin, Greek and Cyrillic letters and most symbols."""
_PREFERRED = ("NotoSansCJK", "NotoSansSC", "SourceHanSans", "PingFang", "Hiragino Sans GB", "msyh", "wqy")


class NoFont(Conflict):
    code = "no_font"


def families_for(text: str, *, is_needed: bool = True) -> list[str]:
    """Returns the font families that cover the text. Libraries silently draw a missing character as an empty box."""
    lacking = {ord(one) for one in set(text) if one > "\u017f" and unicodedata.category(one)[0] not in "CZ"}
    if not (lacking := lacking - set(range(0xFE00, 0xFE10))):
        return []
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    families = []
    for file in [font_manager.findfont(OWN_FAMILY), *sorted(font_manager.findSystemFonts(), key=_preference)]:
        with suppress(OSError, RuntimeError):
            font = FT2Font(file)
            # macOS has a font that draws a box for every character.
            if "LastResort" not in file and (covered := set(filter(font.get_char_index, lacking))):
                font_manager.fontManager.addfont(file)
                families.append(font.family_name)
                lacking -= covered
        if not lacking:
            break
    if lacking and is_needed:
        raise NoFont(_advice("".join(map(chr, sorted(lacking)[:10]))))
    return families


def _preference(file: str) -> tuple[bool, bool, bool, str]:
    return not any(name in file for name in _PREFERRED), "Regular" not in file, "Serif" in file or "Bold" in file, file


def _advice(letters: str) -> str:
    if re.search(f"[{CJK}]", letters):
        message = _(
            "This server has no font for “{letters}”. An admin must install one, such as the package {package}."
        )
        return message.format(letters=letters, package="fonts-noto-cjk")
    message = _("This server has no font for “{letters}”. Leave them out, or ask an admin to install {package}.")
    return message.format(letters=letters, package="fonts-noto-core" if letters[0].isalpha() else "fonts-symbola")
