"""A query's result as a picture. Call `draw` isolated: matplotlib is large, and not safe in threads."""

from io import BytesIO
from typing import Any, Literal

from django.utils.translation import gettext as _

from artifacts.formats.text import suffix_of
from artifacts.tables import queries
from artifacts.tables.queries import Answer, BadQuery
from yaoyao.core.errors import Conflict
from yaoyao.core.isolation import start_clock
from yaoyao.core.text import one_line

Kind = Literal["bar", "line", "pie", "scatter"]

SUFFIXES = (".png", ".svg")
MAX_POINTS = {"bar": 60, "pie": 12, "line": 5000, "scatter": 5000}
MAX_TICKS = 24
COLOURS = ["#0d7264", "#d98a1f", "#3b6fc4", "#b4463e", "#7a5bb5", "#6b8e23", "#8c6d52", "#c45a9a", "#5aa9b8", "#777777"]


class NoFont(Conflict):
    code = "no_font"


def draw(path: str, source: str, data: bytes, sql: str, kind: Kind, title: str) -> tuple[bytes, Answer]:
    import matplotlib
    from matplotlib.figure import Figure

    answer = queries.run(source, data, sql, MAX_POINTS[kind])
    start_clock(times=3)
    _expect_drawable(answer, kind)
    is_svg = suffix_of(path) == ".svg"
    words = "".join([title, *answer.columns, *(str(row[0]) for row in answer.rows)])
    matplotlib.rcParams.update(
        {
            "font.family": [*_fonts_for(words, is_svg=is_svg), "sans-serif"],
            "svg.fonttype": "none",
            "svg.hashsalt": "the same bytes for the same chart",
            "text.parse_math": False,
            "axes.prop_cycle": f"cycler(color={COLOURS})",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
        }
    )
    figure = Figure(figsize=(9, 5), dpi=144, layout="constrained")
    _plot(figure.subplots(), answer, kind, title)
    picture = BytesIO()
    figure.savefig(picture, format="svg" if is_svg else "png", metadata={"Date": None} if is_svg else None)
    return picture.getvalue(), answer


def _expect_drawable(answer: Answer, kind: Kind) -> None:
    if answer.is_cut:
        message = _("A {kind} chart shows at most {n} rows. Group them, or add a LIMIT.")
        raise BadQuery(message.format(kind=kind, n=MAX_POINTS[kind]))
    if not answer.rows or len(answer.columns) < 2:
        raise BadQuery(_("The query must give rows, with labels in the first column and numbers in the others."))
    for row in answer.rows:
        for name, value in list(zip(answer.columns, row, strict=True))[kind != "scatter" :]:
            if isinstance(value, str):
                message = _("{column} must hold numbers to be drawn, not “{cell}”. Give each series a column.")
                raise BadQuery(message.format(column=name, cell=one_line(value, 40)))
    if kind == "pie" and (len(answer.columns) > 2 or min(float(row[1] or 0) for row in answer.rows) <= 0):
        raise BadQuery(_("A pie chart takes one column of numbers, all above 0."))


def _plot(axes: Any, answer: Answer, kind: Kind, title: str) -> None:
    first, *columns = zip(*answer.rows, strict=True)
    labels = [one_line("" if label is None else str(label), 24) for label in first]
    series = [[float("nan") if value is None else value for value in column] for column in columns]
    axes.set_title(title)
    if kind == "pie":
        axes.pie(series[0], labels=labels, autopct="%.1f%%", pctdistance=0.45, wedgeprops={"width": 0.35})
        return
    is_scale = kind == "scatter" or (kind == "line" and not any(isinstance(x, str | None) for x in first))
    places = list(first) if is_scale else list(range(len(first)))
    for index, (name, values) in enumerate(zip(answer.columns[1:], series, strict=True)):
        if kind == "bar":
            width = 0.8 / len(series)
            axes.bar([x - 0.4 + width * (index + 0.5) for x in places], values, width, label=name)
        else:
            axes.plot(places, values, "o" if kind == "scatter" else "-", label=name, markersize=4)
    if not is_scale:
        step = 1 if kind == "bar" else -(-len(labels) // MAX_TICKS)
        slant = {"rotation": 40, "ha": "right"} if len("".join(labels[::step]).encode()) > 90 else {}
        axes.set_xticks(places[::step], labels[::step], **slant)
    axes.set_xlabel(answer.columns[0])
    axes.yaxis.set_major_formatter("{x:,.15g}")
    axes.grid(axis="y", color="#e3e3df")
    if len(series) > 1:
        axes.legend(frameon=False)
    else:
        axes.set_ylabel(answer.columns[1])


def _fonts_for(words: str, *, is_svg: bool) -> list[str]:
    """A font for the letters that matplotlib's own lacks. An SVG can do without: its viewer draws the text."""
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    own = FT2Font(font_manager.findfont("DejaVu Sans"))
    lacking = {ord(char) for char in words if char.isalpha() and not own.get_char_index(ord(char))}
    if not lacking:
        return []
    for file in sorted(font_manager.findSystemFonts(), key=lambda file: ("Bold" in file, "Serif" in file, file)):
        try:
            font = FT2Font(file)
            if all(map(font.get_char_index, lacking)):
                font_manager.fontManager.addfont(file)
                return [font.family_name]
        except (OSError, RuntimeError):
            continue
    if is_svg:
        return []
    message = _("This server has no font for “{letters}”. Write the chart as .svg, or ask an admin to install one.")
    raise NoFont(message.format(letters="".join(map(chr, sorted(lacking)[:10]))))
