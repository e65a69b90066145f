"""Equations and the signs of symbol fonts, as plain text."""

from artifacts.formats.packages import Element, value_at

UNKNOWN = "[symbol]"
_GREEK = zip(b"abcdefghiklmnopqrstuwxyzDFGLPQSW", "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩ", strict=True)
_FONTS = {
    "symbol": {
        **{code: chr(code) for code in b" !#%&()+,./0123456789:;<=>?[]"},
        **dict(_GREEK),
        **dict(zip(b"\x2d\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb\xd6", "−≤∞←→°±≥×•÷≠≈√", strict=True)),
    },
    "wingdings": dict(
        zip(b"\x20\x6c\x6e\x6f\x70\x71\x72\x78\xa7\xa8\xe0\xe8\xfb\xfc\xfd\xfe", " ●■☐☐☐☐☒▪☐→→✗✓☒☑", strict=True)
    ),
    "wingdings 2": dict(zip(b"\x20\x2a\x30\x4f\x50\x51\x52\x53\x54\xa2\xa3", " ☐☐✗✓☒☑☒☒■☐", strict=True)),
}


def in_font(text: str, font: str) -> str:
    """Converts text in a symbol font to Unicode.

    Such a font draws symbols for ordinary letters, or for the same codes from U+F000 on.
    """
    if not (signs := _FONTS.get(font.lower())):
        return text
    return "".join(signs.get(ord(one) & 0xFF, UNKNOWN) if ord(one) >> 8 in {0, 0xF0} else one for one in text)


def equation(element: Element) -> str:
    """Writes an equation on one line, as in (a+b)/2 and x^2."""

    def part(name: str) -> str:
        text = "".join(map(equation, element.iterfind(name)))
        return text if len(text) < 2 or text.isdecimal() else f"({text})"

    def scripts() -> str:
        return "".join(f"{mark}{part(name)}" for name, mark in (("sub", "_"), ("sup", "^")) if part(name))

    match element.tag:
        case "t":
            return element.text or ""
        case "f":
            return f"{part('num')}/{part('den')}"
        case "sSup" | "sSub" | "sSubSup":
            return "".join(map(equation, element.iterfind("e"))) + scripts()
        case "limLow" | "limUpp":
            return f"{part('e')}{'_' if element.tag == 'limLow' else '^'}{part('lim')}"
        case "rad":
            return f"{part('e')}^(1/{part('deg')})" if part("deg") else f"√{part('e')}"
        case "nary":
            return f"{value_at(element, 'naryPr/chr') or '∫'}{scripts()} {part('e')}"
        case "d":
            left, right = (value_at(element, f"dPr/{side}Chr") for side in ("beg", "end"))
            inside = ", ".join(map(equation, element.iterfind("e")))
            return f"{'(' if left is None else left}{inside}{')' if right is None else right}"
        case "m" | "eqArr" | "mr":
            return (", " if element.tag == "mr" else "; ").join(filter(None, map(equation, element)))
        case "func":
            return " ".join(filter(None, map(equation, element)))
    return "".join(map(equation, element))
