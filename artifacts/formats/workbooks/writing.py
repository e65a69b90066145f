"""Writes a new workbook. Call it in a child process."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial
from io import BytesIO
from itertools import cycle
from typing import Any, cast

import xlsxwriter
from python_calamine import CalamineWorkbook

from artifacts.formats import design
from artifacts.formats.workbooks import formulas
from artifacts.formats.workbooks.number_formats import general, number_format
from artifacts.formats.workbooks.plans import Cell, Chart, Sheet, expect_a_free_name
from artifacts.formats.zips import without_timestamps

MEASURED_ROWS = 200
WIDEST_COLUMN = 60
FEWEST_ROWS_FILTERED = 25
CHART_SIZE = {"width": 720, "height": 340}
ROWS_FOR_A_CHART = 19


def write(sheets: Sequence[Sheet]) -> bytes:
    for place, sheet in enumerate(sheets):
        expect_a_free_name(sheet.name, (one.name for one in sheets[:place]))
    grids = [sheet.with_changes() for sheet in sheets]
    if not any(cell.formula for rows in grids for row in rows for cell in row):
        return without_timestamps(BytesIO(_built(sheets, grids)))
    # The workbook is built twice, because the formulas' results set the column widths and are stored in the charts.
    draft = formulas.calculated(_built(sheets, grids))
    draft.expect_no_errors()
    book = CalamineWorkbook.from_filelike(BytesIO(draft.data))
    for sheet, rows in zip(sheets, grids, strict=True):
        for row, values in zip(rows, book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False), strict=False):
            for place, (cell, value) in enumerate(zip(row, values, strict=False)):
                if cell.formula:
                    row[place] = replace(cell, value=value if isinstance(value, str | float | date) else None)
    return without_timestamps(BytesIO(formulas.calculated(_built(sheets, grids)).data))


def _built(sheets: Sequence[Sheet], grids: list[list[list[Cell]]]) -> bytes:
    saved = BytesIO()
    with xlsxwriter.Workbook(saved, {"in_memory": True}) as book:
        book.calc_on_load = False
        style = lru_cache(maxsize=None)(partial(_style, book))
        for sheet, rows in zip(sheets, grids, strict=True):
            page = book.add_worksheet(sheet.name)
            widths = _fill(page, rows, style)
            _lay_out(page, len(sheet.rows), len(rows[0]) if rows else 0, has_charts=bool(sheet.charts))
            for place, width in enumerate(widths):
                page.set_column(place, place, width)
            for place, chart in enumerate(sheet.charts):
                page.insert_chart(1 + place * ROWS_FOR_A_CHART, len(widths) + 1, _chart(book, sheet, rows, chart))
    return saved.getvalue()


def _style(book: Any, code: str, is_bold: bool, role: str) -> Any:
    looks: dict[str, dict[str, Any]] = {
        "header": {"bold": True, "font_color": "#FFFFFF", "bg_color": f"#{design.ACCENT}", "valign": "vcenter"},
        "total": {"top": 1, "top_color": f"#{design.ACCENT}", "bg_color": f"#{design.TINT}"},
        "long": {"text_wrap": True},
        "right": {"align": "right"},
        "text": {"indent": 1, "align": "left"},
    }
    chosen = {name: value for part in role.split() for name, value in looks[part].items()}
    return book.add_format({"num_format": code or "General", "bold": is_bold, "valign": "top", **chosen})


def _fill(page: Any, rows: list[list[Cell]], style: Callable[[str, bool, str], Any]) -> list[float]:
    """Returns the width that each column needs."""
    widths, is_numbers = [], []
    measured = rows if len(rows) <= 2 * MEASURED_ROWS else [*rows[:MEASURED_ROWS], *rows[-MEASURED_ROWS:]]
    for place in range(max(map(len, rows), default=0)):
        column = [row[place] for row in rows if place < len(row)]
        numbers = [cell for cell in column if isinstance(cell.value, int | float)]
        largest = [max(numbers, key=lambda cell: abs(cast(float, cell.value)))] if numbers else []
        shown = {_shown(cell) for cell in [*largest, *(row[place] for row in measured if place < len(row))]}
        widths.append(min(max((design.width_of(text[:200]) for text in shown), default=0) * 2 + 5, WIDEST_COLUMN))
        is_numbers.append(len(numbers) * 2 >= len(column) or any(isinstance(cell.value, date) for cell in column[1:3]))
    for index, row in enumerate(rows):
        is_a_total = index and row and row[0].is_bold and any(cell.formula for cell in row)
        for place, cell in enumerate(row):
            is_long = widths[place] == WIDEST_COLUMN or "\n" in str(cell.value)
            roles = {
                "header": not index,
                "total": is_a_total,
                "long": is_long,
                "right": is_numbers[place] and not index,
                # Text would otherwise touch the figures to its left.
                "text": place and is_numbers[place - 1] and not is_numbers[place],
            }
            look = style(cell.format, cell.is_bold, " ".join(filter(roles.get, roles)))
            if cell.formula:
                page.write_formula(
                    index, place, cell.formula, look, cell.value if isinstance(cell.value, str | float) else 0
                )
            elif isinstance(cell.value, str):
                page.write_string(index, place, cell.value, look)
            else:
                page.write(index, place, cell.value, look)
    return widths


def _shown(cell: Cell) -> str:
    its_format = number_format(cell.format)
    if isinstance(cell.value, int | float):
        return its_format.shown(cell.value) if its_format else f"{cell.value:.10g}"
    return "" if cell.value is None else general(cell.value)


def _lay_out(page: Any, rows: int, columns: int, *, has_charts: bool) -> None:
    page.freeze_panes(1, 0)
    page.set_row(0, 22)
    if rows > FEWEST_ROWS_FILTERED and columns:
        page.autofilter(0, 0, rows - 1, columns - 1)
    page.set_paper(9)  # A4
    page.fit_to_pages(1, 0)
    page.repeat_rows(0)
    page.set_footer("&L&A&R&P / &N")
    if has_charts or columns > 6:
        page.set_landscape()


def _chart(book: Any, sheet: Sheet, rows: list[list[Cell]], wanted: Chart) -> Any:
    """Builds a chart of the rows that were given as data, without any totals that were added below them."""
    chart, last = book.add_chart({"type": "column" if wanted.kind == "bar" else wanted.kind}), len(sheet.rows) - 1
    labels, *series = wanted.columns
    for place, colour in zip(series, cycle(design.SERIES)):
        paint = {"color": f"#{colour}"}
        looks: dict[str, dict[str, Any]] = {
            "bar": {"fill": paint, "gap": 60},
            "line": {"line": {**paint, "width": 2.25}},
            "scatter": {"marker": {"type": "circle", "fill": paint, "border": paint}},
            "pie": {
                "points": [{"fill": {"color": f"#{one}"}} for one in design.SERIES],
                "data_labels": {"percentage": True, "position": "outside_end"},
            },
        }
        ranges = {"categories": [sheet.name, 1, labels, last, labels], "values": [sheet.name, 1, place, last, place]}
        chart.add_series({"name": [sheet.name, 0, place], **ranges, **looks[wanted.kind]})
    grey = {"color": f"#{design.RULE}"}
    # XlsxWriter takes a title that looks like Sheet1!A1 for a formula.
    title = wanted.title.replace("!", "!\u200b")
    chart.set_title({"name": title, "name_font": {"size": 13}} if title else {"none": True})
    chart.set_legend({"position": "bottom"} if len(series) > 1 or wanted.kind == "pie" else {"none": True})
    values = [cell.value for row in rows[1 : last + 1] for place in series for cell in row[place : place + 1]]
    numbers = [value for value in values if isinstance(value, int | float)] or [0]
    axis: dict[str, Any] = {"major_gridlines": {"visible": True, "line": grey}, "line": {"none": True}}
    if max(map(abs, numbers)) >= 100:
        axis["num_format"] = "#,##0"
    if wanted.kind == "bar" and min(numbers) >= 0:
        # By default a spreadsheet truncates the axis, which makes small differences between bars look large.
        axis["min"] = 0
    chart.set_y_axis(axis)
    chart.set_x_axis({"line": grey, "label_position": "low"})
    chart.set_chartarea({"border": grey})
    chart.set_size(CHART_SIZE)
    return chart
