"""Draws a query's result as a chart. Call `draw` in a child process: matplotlib is large, and not thread-safe."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, Literal

from django.utils.translation import gettext as _

from artifacts.formats import design, fonts
from artifacts.formats.text import suffix_of
from artifacts.tables import queries
from artifacts.tables.queries import Answer, BadQuery, Source
from yaoyao.core.text import one_line
from yaoyao.process.isolation import start_clock

Kind = Literal["bar", "line", "pie", "scatter"]

SUFFIXES = (".png", ".svg")
MAX_POINTS = {"bar": 60, "pie": 12, "line": 5000, "scatter": 5000}
MAX_TICKS = 24
COLOURS = [f"#{colour}" for colour in design.SERIES]


def draw(path: str, sources: Sequence[Source], sql: str, kind: Kind, title: str) -> tuple[bytes, Answer]:
    answer = queries.run(sources, sql, MAX_POINTS[kind])
    start_clock(times=3)
    _expect_drawable(answer, kind)
    return drawn(suffix_of(path), answer.columns, answer.rows, kind, title), answer


def drawn(suffix: str, names: Sequence[str], rows: Sequence[Sequence[Any]], kind: str, title: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    is_svg = suffix == ".svg"
    # An SVG needs no installed font, because its viewer draws the text.
    families = fonts.families_for("".join([title, *names, *(str(row[0]) for row in rows)]), is_needed=not is_svg)
    matplotlib.rcParams.update(
        {
            "font.family": [fonts.OWN_FAMILY, *families, "sans-serif"],
            "font.size": 10.5,
            "axes.titlelocation": "left",
            "axes.titlesize": 13,
            "axes.titlepad": 12,
            "svg.fonttype": "none",
            "svg.hashsalt": "the same bytes for the same chart",
            "text.parse_math": False,
            "axes.prop_cycle": f"cycler(color={COLOURS})",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
        }
    )
    figure = Figure(figsize=(8, 4.2), dpi=180, layout="constrained")
    _plot(figure.subplots(), names, rows, kind, title)
    picture = BytesIO()
    figure.savefig(picture, format="svg" if is_svg else "png", metadata={"Date": None} if is_svg else None)
    return picture.getvalue()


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


def _plot(axes: Any, names: Sequence[str], rows: Sequence[Sequence[Any]], kind: str, title: str) -> None:
    first, *columns = zip(*rows, strict=True)
    labels = [one_line("" if label is None else str(label), 24) for label in first]
    series = [[float("nan") if value is None else value for value in column] for column in columns]
    axes.set_title(title)
    if kind == "pie":
        axes.pie(
            [value if value > 0 else 0 for value in series[0]],
            labels=labels,
            autopct="%.1f%%",
            pctdistance=0.45,
            wedgeprops={"width": 0.35},
        )
        return
    is_scale = kind == "scatter" or (kind == "line" and not any(isinstance(x, str | None) for x in first))
    places = list(first) if is_scale else list(range(len(first)))
    for index, (name, values) in enumerate(zip(names[1:], series, strict=True)):
        if kind == "bar":
            width = 0.8 / len(series)
            axes.bar([x - 0.4 + width * (index + 0.5) for x in places], values, width, label=name)
        else:
            axes.plot(places, values, "o" if kind == "scatter" else "-", label=name, markersize=4)
    if not is_scale:
        step = 1 if kind == "bar" else -(-len(labels) // MAX_TICKS)
        slant = {"rotation": 40, "ha": "right"} if len("".join(labels[::step]).encode()) > 72 else {}
        axes.set_xticks(places[::step], labels[::step], **slant)
    else:
        axes.set_xlabel(names[0])
    axes.yaxis.set_major_formatter("{x:,.15g}")
    axes.grid(axis="y", color="#e3e3df")
    if len(series) > 1:
        axes.legend(frameon=False)
    else:
        axes.set_ylabel(names[1])
