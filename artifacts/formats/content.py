"""What a reader finds in a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils.translation import gettext

MAX_LISTED = 12
FIRST_ROWS, LAST_ROWS, SHOWN_COLUMNS = 100, 5, 40


class Note(NamedTuple):
    """A note on something that was left out, guessed or hidden.

    It is stored untranslated, because its readers' languages differ.
    """

    template: str
    values: dict[str, Any]

    def __str__(self) -> str:
        return gettext(self.template).format(**self.values)


def note(template: str, **values: Any) -> Note:
    return Note(template, values)


@dataclass
class Picture:
    """A picture inside an Office file: an image, or a chart with its figures."""

    part: str = ""
    """The image's name in the package."""
    kind: str = ""
    title: str = ""
    rows: list[list[Any]] = field(default_factory=list)
    """The series' names, and then each category with its values."""


@dataclass
class Sheet:
    name: str
    rows: Iterable[Sequence[str]]
    """The rows with every digit of each number, whatever its format shows."""
    shown: list[Sequence[str]]
    """Its first and last rows as a person sees them. An empty row stands for those between."""
    separator: str | None = None
    is_hidden: bool = False
    notes: list[Note] = field(default_factory=list)


@dataclass
class Content:
    text: str = ""
    notes: list[Note] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    page_starts: list[int] = field(default_factory=list)
    """Where each page or slide begins in the text."""
    scanned_pages: list[int] = field(default_factory=list)
    page_breaks: int = 0
    words: int | None = None
    """The author's word count, if the text also has other words such as headers and comments."""
    formula_errors: list[str] = field(default_factory=list)

    def mention(self, picture: Picture, description: str = "") -> str:
        """Adds the picture, and returns the Markdown that refers to it."""
        self.pictures.append(picture)
        label = " ".join((description or picture.title).replace("[", "(").replace("]", ")").split())
        figures = markdown_table([["" if one is None else str(one) for one in row] for row in picture.rows])
        return f"![{label}](#picture-{len(self.pictures)})" + (f"\n\n{figures}" if figures else "")

    def set_pages(self, pages: Iterable[str]) -> None:
        pieces, length = [], 0
        for page in pages:
            self.page_starts.append(length)
            pieces.append(f"{page}\n\n")
            length += len(pieces[-1])
        self.text = "".join(pieces)[:-1]


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    width = max(map(len, rows), default=0)
    ruled = [*rows[:1], *[["---"] * width] * bool(rows), *rows[1:]]
    cells = (
        [cell.replace("|", r"\|").replace("\n", "<br>") for cell in row] + [""] * (width - len(row)) for row in ruled
    )
    return "\n".join("|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in cells)


def raised(text: str) -> str:
    """A superscript in plain text, so that 10⁶ does not read as 106."""
    if not text.strip() or text.strip() in {"st", "nd", "rd", "th", "®", "™", "*"}:
        return text
    return f"^{text}" if text.strip().lstrip("-−").isalnum() else f"^({text})"


def lowered(text: str) -> str:
    if text.strip().isdecimal():
        return text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return f"_({text})" if text.strip() else text


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:MAX_LISTED])) + ("…" if len(items) > MAX_LISTED else "")


def ends_of(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    """Returns the first and last rows of a long table for a preview.

    The last rows are kept because they hold the totals.
    """
    return rows if len(rows) <= FIRST_ROWS + 1 + LAST_ROWS else [*rows[:FIRST_ROWS], (), *rows[-LAST_ROWS:]]
