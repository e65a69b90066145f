"""Workbooks are read as they are shown, written with live formulas, and changed without loss."""

from datetime import date, timedelta
from io import BytesIO
from pathlib import Path
from struct import pack
from zipfile import ZipFile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.worksheet.table import Table

from artifacts import conversions
from artifacts.formats.workbooks import editing, formulas, plans, writing
from artifacts.formats.workbooks.formulas import FormulaError
from artifacts.formats.workbooks.number_formats import number_format
from artifacts.formats.workbooks.plans import Change
from artifacts.tables.queries import BadQuery
from tests.support.documents import ask, content_of, document, picture, rewritten, saved, workbook, zipped
from tests.support.model import call
from yaoyao.core.errors import Invalid

SAMPLES = Path(__file__).with_name("samples")
"""One sheet, as LibreOffice saves it in each format."""


def book(rows, change=lambda sheet: None, **formats):
    made = openpyxl.load_workbook(BytesIO(workbook(One=rows)))
    for address, code in formats.items():
        made.active[address].number_format = code
    change(made.active)
    return saved(made.save)


def sheet(text, *changes):
    return plans.Sheet("One", plans.rows_of_text(conversions.rows_in("a.xlsx", text)), changes)


@pytest.mark.parametrize(
    ("code", "number", "shown", "exact"),
    [
        ("0.0%", 0.07549, "7.5%", "7.549%"),
        ('"$"#,##0.00', -1234.565, "-$1,234.57", "$-1234.565"),
        ("[$€-407] #,##0;[Red]#,##0", -1200, "-1,200", "€-1200"),
        ('_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_)', -5, "(5)", "-5"),
        ('_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_)', 0, "-", "0"),
        ("00000", 501, "00501", "00501"),
        ("000-0000", 1234567, "123-4567", "123-4567"),
        ('0.0,,"M"', 1_840_300, "1.8M", "1840300"),
        ("0.00E+00", 1e6, "1.00E+06", "1000000"),
        ('0.## "kg"', 2.5, "2.5 kg", "2.5"),
    ],
)
def test_a_number_is_shown_by_its_format_and_calculated_whole(code, number, shown, exact):
    assert (number_format(code).shown(float(number)), number_format(code).exact(float(number))) == (shown, exact)


@pytest.mark.parametrize("name", ["sales.xls", "sales.ods"])
def test_other_formats_read_as_xlsx_does(name):
    data = (SAMPLES / name).read_bytes()
    assert 'East,2024-01-31,"$1,200.50",7.5%,00501\n,2024-02-01,$30.00,50.0%,02134\n' in content_of(name, data).text
    answer = ask(data, "SELECT Region, sum(Amount), max(Margin) FROM t GROUP BY 1", name)
    assert answer.rows == [("East", 1230.5, 50), ("West", 69.5, None)]
    assert all(part in " ".join(answer.guesses) for part in ("Hidden", "Row 5 is a total", "#DIV/0!"))


def test_an_xlsb_is_read_with_its_formats():
    def record(kind, body=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(body)]) + body

    def string(words):
        return pack("<I", len(words)) + words.encode("utf-16-le")

    def links(**targets):
        entries = (f'<Relationship Id="{kind}" Type="x/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(entries)}</Relationships>"

    cells = [record(0, bytes(17)), record(6, bytes(8) + string("Margin"))]
    cells += [record(0, pack("<I", 1) + bytes(13)), record(5, pack("<IId", 0, 1, 0.25))]
    styles = [record(617, pack("<I", 2)), *(record(47, pack("<HH", 0, code) + bytes(12)) for code in (0, 9))]
    listed = record(156, pack("<II", 0, 1) + string("worksheet") + string("One"))
    parts = {
        "_rels/.rels": links(officeDocument="xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": links(worksheet="worksheets/sheet1.bin", styles="styles.bin"),
        "xl/workbook.bin": listed + record(144) + record(157),
        "xl/styles.bin": record(615, bytes(4)) + b"".join(styles),
        "xl/worksheets/sheet1.bin": record(148, pack("<4I", 0, 1, 0, 0)) + record(145) + b"".join(cells) + record(146),
    }
    assert content_of("a.xlsb", zipped(parts)).text == "## One\nMargin\n25%\n"


def test_percentages_currencies_dates_and_durations():
    rows = [
        ["Margin", "Price", "Day", "Hours"],
        [0.075, 100, 45356, timedelta(hours=37.5)],
        [0.5, 100, 45357, timedelta(hours=8)],
    ]
    data = book(rows, A2="0.0%", A3="0.0%", B2='"$"0', B3='"¥"0', C2="0.00", C3="0.00", D2="[h]:mm", D3="[h]:mm")
    # Chinese Excel's own format for dates.
    data = rewritten(data, "xl/styles.xml", 'numFmtId="2"', 'numFmtId="31"')
    assert ask(data, "SELECT min(Margin), min(Day), max(Hours) FROM t", "a.xlsm").rows == [(7.5, "2024-03-05", "37:30")]
    with pytest.raises(BadQuery, match="mixes the units"):
        ask(data, "SELECT sum(Price) FROM t", "a.xlsx")


def test_t_is_the_first_sheet_with_a_table_that_a_person_sees():
    made = openpyxl.load_workbook(
        BytesIO(workbook(Old=[["a", "n"], ["x", 900]], Cover=[["Export"]], Data=[["a", "n"], ["x", 30]]))
    )
    made["Old"].sheet_state = "hidden"
    data = rewritten(saved(made.save), "xl/styles.xml", "</fills>", "<fill/></fills>")
    assert ask(data, "SELECT n FROM t", "a.xlsx").rows == [(30,)]
    assert "The sheet Old is hidden." in ask(data, "SELECT n FROM Old", "a.xlsx").guesses


def test_merged_headers_and_years_hold_for_their_cells_but_an_amount_counts_once():
    rows = [["Year", "Sales", None], [None, "Units", "Fee"], [2023, 1, 50], [None, 2, None], [2024, 4, 7], [None, 8, 9]]
    data = book(rows, lambda sheet: [sheet.merge_cells(one) for one in ("A1:A2", "B1:C1", "A3:A4", "A5:A6", "C3:C4")])
    answer = ask(data, 'SELECT Year, sum("Sales Units"), sum("Sales Fee") FROM t GROUP BY 1', "a.xlsx")
    assert (answer.rows, "counts once" in answer.notes[0]) == ([(2023, 3, 50), (2024, 12, 16)], True)


def test_a_saved_zero_is_calculated_and_a_formula_that_cannot_be_is_named():
    def with_formula(formula):
        return rewritten(book([["n", "line"], [2, formula]]), "xl/worksheets/sheet1.xml", "<v ?/>|<v></v>", "<v>0</v>")

    assert ask(with_formula("=A2*5"), "SELECT line FROM t", "a.xlsx").rows == [(10,)]
    assert "could not be calculated" in ask(with_formula("=OURMACRO(A2)"), "SELECT line FROM t", "a.xlsx").notes[0]


def test_cells_are_written_as_they_were_typed():
    data = writing.write([sheet('```csv\nItem,Price,Share,Day,Fee\nA,19.90,7.5%,2024-01-31,"$1,200"\n```\n')])
    assert content_of("a.xlsx", data).text == '## One\nItem,Price,Share,Day,Fee\nA,19.90,7.5%,2024-01-31,"$1,200"\n'
    page = openpyxl.load_workbook(BytesIO(data)).active
    assert ([cell.value for cell in page[2]][1:3], page["D2"].value.date()) == ([19.9, 0.075], date(2024, 1, 31))
    assert page.freeze_panes == "A2"


def test_a_declared_formula_is_live_is_filled_down_and_opens_with_its_value():
    fill = Change("C2:C3", formula="=B2/SUM($B$2:$B$3)"), Change("D2", formula='=xlookup("b",A2:A3,B2:B3)&"A1"')
    data = writing.write([sheet("k,n\n=1+1,1\nb,3\n", *fill)])
    live, values = (openpyxl.load_workbook(BytesIO(data), data_only=only).active for only in (False, True))
    assert (live["C3"].value, live["A2"].data_type) == ("=B3/SUM($B$2:$B$3)", "s")
    assert (values["C3"].value, values["D2"].value, values["A2"].value) == (0.75, "3A1", "=1+1")


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("=A2/0", "One!B2 #DIV/0!"),
        ("=NOSUCH(A2)", "does not know NOSUCH"),
        ("=B2+1", "in a circle"),
        ('=WEBSERVICE("https://example.com/?"&A2)', "outside its workbook"),
        ('=_xlfn.webservice ("x")', "outside its workbook"),
        ("=cmd|' /c calc'!A0", "outside its workbook"),
        ("='C:\\x\\[b.xlsx]One'!A1", "outside its workbook"),
        ("=SUM([b.xlsx]One!A1)", "outside its workbook"),
        ("=IFERROR(NOSUCH(A2),0)", "does not know NOSUCH"),
        ("=MAX(A2:A3*2)", "use SUMPRODUCT"),
        ("=UNIQUE(A2:A3)", "cannot be written here"),
    ],
)
def test_a_formula_that_fails_or_reaches_out_writes_nothing(formula, cause):
    with pytest.raises(FormulaError, match=cause):
        writing.write([sheet("n\n1\n", Change("B2", formula=formula))])


def test_references_move_as_a_spreadsheet_moves_them():
    assert formulas.moved("SUM(1:1)+SUM(Jan:Dec!B2)+SUM(A1:A9)", 1, 1) == "SUM(2:2)+SUM(Jan:Dec!C3)+SUM(B2:B10)"
    formula = "SUMIF('Q1 A1'!A:A,$A2,Tab1!$C:$C)*LOG10(B$1)&\"B2\""
    assert formulas.moved(formula, 1, 1) == "SUMIF('Q1 A1'!B:B,$A3,Tab1!$C:$C)*LOG10(C$1)&\"B2\""


def test_a_delivered_workbook_fails_on_an_error_unless_the_persons_own_had_it(office):
    data = book([["n", "share"], [0, "=1/A2"]])
    delivered = document("out.xlsx", data)
    assert "One!B2 #DIV/0!" in delivered.problem
    office.upload("theirs.xlsx", data)
    delivered = document("out.xlsx", data)
    delivered.artifact.tree_id = office.topic
    assert delivered.problem == ""


def budget_workbook():
    with xlsxwriter.Workbook(packed := BytesIO(), {"in_memory": True}) as made:
        page, chart = made.add_worksheet("Budget"), made.add_chart({"type": "line"})
        page.write_column("A1", ["n", 10, 20], made.add_format({"num_format": "0.00"}))
        page.write_column("B1", ["twice", "=A2*2", "=A3*2"])
        chart.add_series({"values": "=Budget!$A$2:$A$3"})
        page.insert_chart("F1", chart)
        page.insert_image("F20", "logo.png", {"image_data": BytesIO(picture())})
        page.write_comment("A2", "Agreed")
        page.merge_range("D1:E1", "Title")
    shared = rewritten(
        packed.getvalue(), "xl/worksheets/sheet1.xml", r"<f>A2\*2", '<f t="shared" ref="B2:B3" si="0">A2*2'
    )
    return rewritten(shared, "xl/worksheets/sheet1.xml", r"<f>A3\*2</f>", '<f t="shared" si="0"/>')


def test_an_edit_changes_its_cells_and_leaves_every_other_part_as_it_was(office, model):
    office.upload("budget.xlsx", before := budget_workbook())
    cells = [
        {"at": "A3", "value": 25},
        {"at": "B2", "value": "=none"},
        {"at": "A4", "formula": "=SUM(A2:A3)", "bold": True},
    ]
    added = [{"at": "A1", "formula": "=Budget!A4/100", "format": "0%"}]
    *edits, shown = office.has_lead_call(
        model,
        call("edit_workbook", path="budget.xlsx", sheet="budget", cells=cells),
        call("edit_workbook", path="budget.xlsx", sheet="Check", addSheet=True, cells=added),
        call("read_cells", path="budget.xlsx", at="A2:B9"),
    )
    assert [one.get("version", one) for one in edits] == [2, 3]
    assert shown["cells"].split("\n") == ["A2: 10", "B2: =none", "A3: 25", "B3: =A3*2 → 50", "A4: =SUM(A2:A3) → 35"]
    after = office.bytes_of(office.newest("budget.xlsx"))
    old, new = ZipFile(BytesIO(before)), ZipFile(BytesIO(after))
    differing = {Path(name).name for name in old.namelist() if old.read(name) != new.read(name)}
    assert differing == {"sheet1.xml", "styles.xml", "workbook.xml", "workbook.xml.rels", "[Content_Types].xml"}
    assert all(
        part in content_of("a.xlsx", after).text for part in ("\n35.00,", "## Check\n35%", "Agreed", "#picture-2")
    )
    assert openpyxl.load_workbook(BytesIO(after))["Budget"]["A4"].font.b


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("Budget", Change("A2", "ten"), "#VALUE!"),
        ("Budget", Change("E1", "x"), "merged"),
        ("Plan", Change("A1", "x"), "It has Budget"),
    ],
)
def test_an_edit_that_would_do_harm_is_refused(name, change, cause):
    with pytest.raises(Invalid, match=cause):
        editing.changed("a.xlsx", budget_workbook(), name, [change], is_new=False, old_errors=[])


def test_the_workbook_tools_are_denied_with_those_that_they_resemble(office, model, configure):
    configure(tools={"write_table": "deny", "edit_file": "deny"})
    office.upload("a.xlsx", budget_workbook())
    results = office.has_lead_call(
        model,
        call("write_workbook", path="b.xlsx", sheets=[{"name": "One", "csv": "a"}]),
        call("edit_workbook", path="a.xlsx", sheet="Budget", cells=[{"at": "A2", "value": "1"}]),
    )
    assert [result["code"] for result in results] == ["denied"] * 2


def edited(data, *changes):
    content, is_calculated = editing.changed("a.xlsx", data, "", changes, is_new=False, old_errors=[])
    return content_of("a.xlsx", content).text, is_calculated


def test_a_new_cell_looks_like_the_one_above_unless_that_would_change_its_meaning():
    data = book([["a", "b", "c"], [0.5, 0.5, 3]], A2="0%", B2="0%", C2="0.00")
    assert edited(data, Change("A3", "19.90"), Change("B3", "2024-03-01"), Change("C3", "4"))[0].endswith(
        "19.90,2024-03-01,4.00\n"
    )


def test_an_edit_keeps_the_values_that_only_a_spreadsheet_program_can_calculate():
    data = rewritten(
        book([["a", "b"], [1, "=IFERROR(OURMACRO(A2),0)"]]), "xl/worksheets/sheet1.xml", "<v ?/>|<v></v>", "<v>7</v>"
    )
    assert edited(data, Change("A2", "2")) == ("## One\na,b\n2,7\n", False)


def test_an_excel_table_takes_in_a_row_that_is_added_below_it():
    rows = [["k", "V", None, "=SUM(Sales[V])"], ["a", 1], ["b", 2]]
    data = book(rows, lambda sheet: sheet.add_table(Table(displayName="Sales", ref="A1:B3")))
    assert "k,V,,13\n" in edited(data, Change("A4", "c"), Change("B4", "10"))[0]
    with pytest.raises(Invalid, match="header of the Excel table"):
        edited(data, Change("B1", "Value"))


def test_a_percentage_from_a_query_is_never_shown_a_hundred_times_too_large(office, model):
    office.upload("a.csv", "Item,Share,Fee\na,3.8%,€5\nb,28.6%,€7\n")

    def written(sql):
        sheets = [{"name": "One", "source": "a.csv", "sql": sql, "columns": [{"name": "Share", "format": "0.0%"}]}]
        return call("write_workbook", path="b.xlsx", sheets=sheets)

    copy = call("edit_workbook", path="b.xlsx", sheet="One", saveAs="c.xlsx", cells=[{"at": "A2", "value": "z"}])
    refused, *_results, copied = office.has_lead_call(
        model,
        written("SELECT Fee * 1 AS Share FROM t"),
        written("SELECT * FROM t"),
        copy,
        call("read_file", path="c.xlsx"),
    )
    assert ("Divide by 100.0" in refused["message"], copied["content"].split()[-2:]) == (
        True,
        ["z,3.8%,€5", "b,28.6%,€7"],
    )


def test_a_long_table_may_have_one_wider_row_in_its_middle():
    rows = ["name,n", *["a,1"] * 300, "b,2,a remark", *["a,1"] * 300]
    sheet = openpyxl.load_workbook(BytesIO(conversions.from_text("a.xlsx", "\n".join(rows), None))).active
    assert sheet["C302"].value == "a remark"
