"""A document as HTML, with each of its claims marked so that a click shows its source."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from artifacts.formats.text import WORKBOOK_SUFFIXES, suffix_of
from artifacts.tracing import files, passages
from artifacts.tracing.claims import Claim, Tally
from yaoyao.core import markdown

ROWS_SHOWN = 100
"""How many rows of a table are shown. Any later row that has a claim is shown too."""
# Private-use characters, which Markdown and the HTML cleaner leave alone. A mark's number is written in them too.
_OPEN, _CLOSE, _ZERO = "\U0010f000", "\U0010f001", 0x10F010
_OURS = re.compile("[\U0010f000-\U0010f0ff]")
_PIECES = re.compile(rf"""(<(?:"[^"]*"|[^">])*>)|{_OPEN}([\U0010f010-\U0010f019]+)|({_CLOSE})|[^<{_OPEN}{_CLOSE}]+""")


@dataclass(frozen=True)
class Marked:
    path: str
    html: SafeString
    claims: list[tuple[str, Claim]]
    """Each claim, with the id of the element that shows its source."""
    tally: Tally


def marked(
    path: str,
    text: str,
    claims: Sequence[Claim],
    prefix: str = "claim",
    pictures: Callable[[str], str | None] = lambda _: None,
) -> Marked:
    ids = [f"{prefix}-{number}" for number in range(len(claims))]
    separator, with_marks = files.separator_in(path, text), _with_marks(_OURS.sub("\ufffd", text), claims)
    if separator is None:
        html = markdown.render_document(with_marks, pictures)
    else:
        tables = passages.separated_tables(with_marks, separator, has_sheets=suffix_of(path) in WORKBOOK_SUFFIXES)
        html = mark_safe("".join(part for table in tables for part in _table(table)))
    placed: set[int] = set()
    body = "".join(_with_buttons(html, claims, ids, placed))
    # Claims that were not rendered, such as one in an unreferenced footnote, are appended so that none is hidden.
    rest = (_button(ids[number], claim, claim.text) for number, claim in enumerate(claims) if number not in placed)
    body += "".join(format_html("<p>{}</p>", button) for button in rest)
    return Marked(path, mark_safe(body), list(zip(ids, claims, strict=True)), Tally.of(claims))


def _with_marks(text: str, claims: Sequence[Claim]) -> str:
    """Inserts an opening and a closing mark around each claim. Marks can nest, as for a figure inside a quotation."""
    marks = []
    for number, claim in enumerate(claims):
        opening = _OPEN + "".join(chr(_ZERO + int(digit)) for digit in str(number))
        marks += [(claim.start, 1, -claim.end, opening), (claim.end, 0, 0, _CLOSE)] * (claim.end > claim.start)
    pieces, done = [], 0
    for at, _is_opening, _longest_first, mark in sorted(marks):
        pieces += [text[done:at], mark]
        done = at
    return "".join([*pieces, text[done:]])


def _table(table: passages.Table) -> Iterator[str]:
    yield format_html("<h3>{}</h3><table>", table.sheet) if table.sheet else "<table>"
    is_in_a_gap = False
    for row in range(len(table.rows)):
        cells = [cell.replace('""', '"') for cell in table.cells(row)]
        if is_shown := row < ROWS_SHOWN or any(_OPEN in cell for cell in cells):
            cell_html = "<th>{}</th>" if row == 0 else "<td>{}</td>"
            yield f"<tr>{''.join(format_html(cell_html, cell) for cell in cells)}</tr>"
        elif not is_in_a_gap:
            yield "<tr><td>…</td></tr>"
        is_in_a_gap = not is_shown
    yield "</table>"


def _with_buttons(html: str, claims: Sequence[Claim], ids: list[str], placed: set[int]) -> Iterator[str]:
    """Each run of text is wrapped by itself, so a claim that spans bold and plain text leaves the tags in order."""
    inside: list[int] = []
    for piece in _PIECES.finditer(html):
        if piece[1]:
            yield _OURS.sub("", piece[1])
        elif piece[2]:
            inside.append(int("".join(str(ord(digit) - _ZERO) for digit in piece[2])))
        elif piece[3]:
            if inside and claims[number := inside.pop()].kind == "quotation":
                placed.add(number)
                yield _button(ids[number], claims[number], "")
        elif not (inside and piece[0].strip()):
            yield piece[0]
        elif (claim := claims[number := inside[-1]]).kind == "figure" and number not in placed:
            placed.add(number)
            yield _button(ids[number], claim, mark_safe(piece[0]))
        else:
            # Unlike a button, a label can run over several lines.
            yield format_html(
                '<label class="claim is-{}" for="{}-mark">{}</label>', claim.state, ids[number], mark_safe(piece[0])
            )


def _button(target: str, claim: Claim, text: str) -> SafeString:
    names = {"traced": _("Traced"), "own": _("The author's own"), "untraced": _("Untraced")}
    status = names.get(claim.state, _("Its source has changed"))
    return format_html(
        '<button type="button" class="claim is-{0} is-{1}" id="{2}-mark" popovertarget="{2}" '
        'title="{3}" aria-label="{4}: {3}">{5}</button>',
        claim.state,
        claim.kind,
        target,
        status,
        claim.text[:80],
        text,
    )
