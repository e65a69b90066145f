"""Tables as people save them give the same answers as clean ones."""

from io import BytesIO
from unittest.mock import patch

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artifacts import checks, conversions
from artifacts.checks import running
from artifacts.formats import Unreadable
from artifacts.tables import layout, queries
from artifacts.tables.queries import BadQuery
from tests.support.documents import ask, document, saved, table_sources, workbook
from yaoyao.core.limits import LimitExceeded
from yaoyao.process.isolation import isolated

CLEAN = "姓名,金额,Day\n张三,1200.5,2024-01-31\n李四,30,2024-02-01\n"
SAVED = {
    "gbk.csv": CLEAN.encode("gbk"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.tsv": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons.csv": "姓名;金额;Day\n张三;1.200,5;31.01.2024\n李四;30;01.02.2024\n".encode(),
    "title.csv": f"一月报表,,\n导出于 2024-03-01\n\n{CLEAN}".encode("gbk"),
    "empty-rows.csv": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "case.csv": CLEAN.replace("Day", " DAY ").encode(),
    "total.csv": f"{CLEAN}合计,1230.5,\n".encode(),
    "spelling.csv": '姓名,金额,Day\n张三,"¥1,200.50",2024年1月31日\n李四,¥30,2024/2/1\n'.encode(),
    "book.xlsx": workbook(
        一月=[["报表"], [], ["姓名", "金额", "Day"], ["张三", 1200.5, "2024-01-31"], ["李四", 30, "2024-02-01"]]
    ),
}


def assert_noted(note, answer):
    """An empty `note` means that there must be none."""
    assert note in " ".join(answer.notes) if note else answer.notes == []


@pytest.mark.parametrize("path", SAVED)
def test_checks_and_queries_see_the_same_table(path):
    def check(**fields):
        return running.run(checks.Check(path=path, **fields), [document(path, SAVED[path])], None).detail

    assert check(columns=["姓名", "金额", "day"], min_rows=2) == ""
    assert check(min_rows=3) == f"{path} has 2 rows of data, and needs at least 3"
    assert "lacks the columns “单价”" in check(columns=["单价"])
    answer = ask(SAVED[path], "SELECT count(*), sum(金额), min(day), max(姓名) FROM t", path)
    assert answer.rows == [(2, 1230.5, "2024-01-31", "李四")]


def test_what_is_left_out_or_in_doubt_is_said():
    assert "Row 4 is a total, left out" in ask(SAVED["total.csv"], "SELECT count(*) FROM t").notes[0]
    doubtful = ask("day,n\n01/02/2024,1\n03/04/2024,2\n", "SELECT day FROM t")
    assert doubtful.rows[0] == ("01/02/2024",)
    assert "day or the month first" in doubtful.notes[0]
    assert "no column “prise”" in ask("price,n\n1,2\n", 'SELECT "prise" FROM t').notes[0]


def test_codes_stay_text_and_sums_are_exact():
    assert ask("zip,id\n00501,12345678901234567890\n", "SELECT * FROM t").rows == [("00501", "12345678901234567890")]
    assert ask("a,n\n" + "x,0.1\n" * 1000, "SELECT sum(n) = 100, avg(n) FROM t").rows == [(1, 0.1)]
    ledger = "a,n\nw,0.1\nx,0.2\ny,\nz,-0.3\n"
    running = "SELECT sum(n) OVER (ORDER BY a), sum(n) OVER (ORDER BY a ROWS 1 PRECEDING) FROM t"
    assert ask(ledger, running).rows == [(0.1, 0.1), (0.3, 0.3), (0.3, 0.2), (0, -0.3)]


def test_a_late_cell_can_change_how_its_column_is_read(monkeypatch):
    monkeypatch.setattr(layout, "BATCH_ROWS", 2)
    for name in ("SAMPLE_ROWS", "LAST_ROWS"):
        monkeypatch.setattr(layout, name, 2)
    assert ask('a,n\nv,1.5\nw,2\nx,3\ny,4\nz,"1,000"\nzz,n/a\n', "SELECT sum(n), count(n) FROM t").rows == [(1010.5, 5)]
    assert ask("a;n\nx;1.500\ny;2\nz;0,5\n", "SELECT sum(n) FROM t").rows == [(1502.5,)]


def test_a_column_that_is_not_all_numbers_is_never_summed_in_part():
    with pytest.raises(BadQuery, match="adds up a column that is text"):
        ask("name,amount\na,10\nb,about 20\n", "SELECT sum(amount) FROM t")


def test_a_row_with_too_many_cells_is_named():
    with pytest.raises(Unreadable, match="3 cells in row 4, but 2 columns"):
        ask("name,amount\na,1\nb,2\nc,1,200\n", "SELECT 1")


def test_further_sheets_go_by_their_names():
    book = workbook(Sales=[["id", "n"], [1, 5]], Names=[["id", "name"], [1, "Ada"]])
    assert ask(book, "SELECT name, n FROM t JOIN Names USING (id)", "a.xlsx").rows == [("Ada", 5)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "ATTACH '{other}' AS other",
        "VACUUM INTO '{other}'",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{other}')",
        "SELECT 1; SELECT 2",
        "SELECT length(zeroblob(1e9))",
    ],
)
def test_a_query_only_reads_its_own_table(sql, tmp_path):
    with pytest.raises(BadQuery):
        ask(CLEAN, sql.format(other=tmp_path / "other"))
    assert list(tmp_path.iterdir()) == []


def test_a_query_that_never_ends_is_cut_off(limit):
    limit(query_seconds=1)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    with pytest.raises(LimitExceeded, match="YAOYAO_QUERY_SECONDS"), table_sources({"a.csv": CLEAN}) as sources:
        isolated(queries.run, sources, endless, 10)


def test_cell_text_never_becomes_a_formula():
    text = 'name,n\n"=HYPERLINK(""http://example.com"")",-1.5\n@SUM(A1),007\n'
    sheet = openpyxl.load_workbook(BytesIO(conversions.from_text("a.xlsx", text, None))).active
    assert [(cell.value, cell.data_type) for row in sheet.iter_rows(min_row=2) for cell in row] == [
        ('=HYPERLINK("http://example.com")', "s"),
        (-1.5, "n"),
        ("@SUM(A1)", "s"),
        ("007", "s"),
    ]
    assert conversions.from_rows("a.csv", ["=1+1", -2], [], {}).decode("utf-8-sig") == "'=1+1,-2\n"


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("SELECT count(*) FROM t", (1,)),
        ("SELECT * FROM t", (1, 2, 3)),
        ("SELECT t.* FROM t", (1, 2, 3)),
        ("SELECT x, -- the rest\n* FROM t", (1, 1, 2, 3)),
        ('SELECT X * "say ""z""" FROM t', (3,)),
        ("SELECT count(*) FROM t NATURAL JOIN (SELECT 9 AS 'y')", (0,)),
    ],
)
def test_a_query_finds_every_column_that_it_means(sql, row):
    assert ask('x,y,"say ""z"""\n1,2,3\n', sql).rows == [row]


def test_text_that_looks_the_same_is_one_group():
    assert ask("city,n\nSão Paulo,1\nSa\u0303o\xa0Paulo ,2\n", "SELECT city, sum(n) FROM t GROUP BY 1").rows == [
        ("São Paulo", 3)
    ]


@pytest.mark.parametrize(
    ("content", "sql", "rows", "note"),
    [
        ("amount,n\n100.00,8\n7.50,2\n", "SELECT amount * n, amount / n FROM t LIMIT 1", [(800, 12.5)], "Dividing"),
        ("amount,n\n7,2\n", "SELECT amount / n FROM t", [(3,)], "drops the remainder"),
        ("a,amount\nw,900\nx,12000\ny,待定\n", "SELECT max(amount) FROM t", [("待定",)], "cells such as “待定”"),
        ("a,n\nx,1\n华东小计,1\n合计（元）,1\ny,2\n", "SELECT sum(n) FROM t", [(3,)], "Row 3 is a total"),
        ("a,Sales to date\nx,25000\n", 'SELECT "Sales to date" FROM t', [(25000,)], ""),
        ("a,Order date\nx,45322\n", 'SELECT "Order date" FROM t', [("2024-01-31",)], "a spreadsheet's dates"),
        ("名称,地区,\n甲,华东,好\n乙,华南,坏\n", "SELECT 名称 FROM t", [("甲",), ("乙",)], ""),
    ],
)
def test_no_answer_misleads_in_silence(content, sql, rows, note):
    answer = ask(content, sql)
    assert answer.rows == rows
    assert_noted(note, answer)


def test_merged_labels_hold_for_their_rows_and_a_formula_with_no_value_is_calculated():
    book = openpyxl.Workbook()
    for row in [["region", "n", "twice"], ["East", 1, 2], [None, 2, "=B3*2"], ["West", 4, 8]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    content = saved(book.save)
    assert ask(content, "SELECT region, sum(n) FROM t GROUP BY 1", "a.xlsx").rows == [("East", 3), ("West", 4)]
    assert ask(content, "SELECT sum(twice) FROM t", "a.xlsx").rows == [(14,)]


def test_a_small_workbook_cannot_unfold_into_a_huge_table(limit):
    content = workbook(One=[{"A": "x", "XFD": "y"}] * 100)
    limit(max_unpacked_bytes=1_000_000)
    assert "YAOYAO_MAX_UNPACKED_BYTES" in document("a.xlsx", content).problem


def test_grouped_numbers_and_dates_are_written_as_such():
    sheet = openpyxl.load_workbook(BytesIO(conversions.from_text("a.xlsx", 'n,day\n"4,200",2024-01-31\n', None))).active
    assert (sheet["A2"].value, sheet["B2"].is_date) == (4200, True)


@given(
    st.lists(
        st.sampled_from(["a,1,x"] * 12 + ["", " b ,2,y", ",3,z", "c,4,", "小计,5,x", "Sum,6,x", "note"]), max_size=12
    )
)
def test_reading_in_batches_changes_nothing(tail):
    def read():
        table = layout.Table(
            "a.csv", (line.split(",") for line in ["name,n,tag", *["a,1,x"] * layout.SAMPLE_ROWS, *tail]), ","
        )
        return [row for _numbers, columns in table.batches() for row in zip(*columns, strict=True)], table.notes

    at_once = read()
    with patch.object(layout, "BATCH_ROWS", 3):
        assert read() == at_once


@pytest.mark.parametrize(
    ("rows", "total", "left_out"),
    [
        ("No,Dept,Item,n|1,Admin,Rent,100|2,Admin,Power,50|3,,Total,150", 150, 1),
        ("Item,n|Rent,100|Food,50|Fuel,25|,175", 175, 1),
        ("Item,n|Rent,100|Food,50|Fuel,25|All,175", 175, 1),
        ("姓名,n|甲,10|乙,20|平均,15", 30, 1),
        ("地区,n|全国,1463|北京,410|上海,522|广州,531", 1463, 1),
        ("Area,n|Leeds,10|York,25|North Total,35|Kent,7|South Total,7|Grand Total,42", 42, 3),
        ("日期,n|2024-01-05,10|2024-01-09,25|本月合计,35|2024-02-01,7|本月合计,7|本年累计,42", 42, 3),
        ("Area,units,n|Leeds,13,120|York,21,255|North,34,375|Kent,5,70|Bath,9,81|South,14,151", 526, 2),
        ("Item,n|a,33.3|b,33.3|c,33.3|Total of all,100", 99.9, 1),
        # Rows that only look like totals.
        ("Firm,rank,n|Shell,1,300|BP,2,200|Total Energies,3,190|Eni,4,90", 780, 0),
        ("Item,units,n|a,2,39.98|b,3,59.97|c,5,99.95|d,1,19.99", 219.89, 0),
        ("Item,units,n|a,1,19.99|a,1,19.99|a,1,19.99|a,3,59.97", 119.94, 0),
        ("Item,n|Rent,1500|Food,500|Car,400|Insurance,300|Savings,300", 3000, 0),
        ("Dept,n|HR,25000|IT,50000|Ops,50000|Sales,125000", 250000, 0),
        ("Area,Item,n|North,A,10|,B,20|South,A,30|,B,60|East,A,1", 121, 0),
        ("Day,Kind,n|2024-01-01,Food,20|2024-01-02,Taxi,30|2024-01-03,,50|2024-01-04,Food,9|Total,,109", 109, 1),
        ("Item,n|a,10|b,25|c,7|Net,42|VAT,8.4|Total,50.4", 50.4, 2),
        ("Day,n|Mon,1|Tue,2|Wed,3|Thu,6", 12, 0),
        ("Item,n|Rent,50|Food,50|Fuel,100", 200, 0),
        ("Product,n|Soap,4|Colgate Total,9|Brush,2", 15, 0),
    ],
)
def test_totals_are_found_by_their_arithmetic_and_their_labels(rows, total, left_out):
    answer = ask(rows.replace("|", "\n"), "SELECT sum(n), (SELECT count(*) FROM t_totals) FROM t")
    assert answer.rows == [(total, left_out)]
    assert sum("left out" in note for note in answer.guesses) == left_out


def test_a_total_that_is_wrong_or_in_doubt_is_named():
    assert "is not the sum of its rows" in ask("a,n\nx,10\ny,20\nTotal,90\n", "SELECT n FROM t").notes[0]
    assert "may be a total" in ask("a,n\nw,1\nx,2\ny,3\nz,6\n", "SELECT n FROM t").notes[0]


def test_a_large_export_loses_its_subtotals_repeated_headers_and_footer():
    page = "".join(f"r{n},East,{n}.25\n" for n in range(1500))
    content = "id,region,n\n" + f"{page},,1124625\nid,region,n\n" * 4 + "All,All,4498500\n\nPrinted on Monday\n"
    assert ask(content, "SELECT count(*), sum(n) FROM t").rows == [(6000, 4498500)]


@pytest.mark.parametrize(
    ("rows", "sql", "expected", "note"),
    [
        ("2024-01-05,Rent,1000|2024-01-06,Food,200", "count(*)", [(2,)], "no header"),
        ("Region,2023,2024|East,1,2", '"2024"', [(2,)], ""),
        ("Region,2023,,2024,|,Units,Sales,Units,Sales|East,1,10,2,20|West,3,30,4,45", 'sum("2024 Sales")', [(65,)], ""),
        ("Day,n|1/5/24,10|12/25/23,20|2/14/24,5", "max(Day)", [("2024-02-14",)], ""),
        ("Day,n|01/05/24,10|02/06/24,20", "max(Day)", [("02/06/24",)], "day or the month first"),
        ("Product,202311,202312,202401|a,5,6,2", "count(*)", [(1,)], ""),
        ("Name,Dept,n,|a,x,10,|d,x,11,|b,y,25,late|c,y,17,paid|e,y,19,paid", "sum(n)", [(82,)], ""),
        ("Name,Score|Ann,5|Bob,7||Cy,absent|Di,9|Ed,4", "count(Name)", [(5,)], ""),
        ("Name,a,b,c|Cy,1,2,4|Di,,,|Ed,,,", "count(*)", [(3,)], "may be a heading"),
        (",Item,n|,a,1|,b,5", "*", [("a", 1), ("b", 5)], ""),
        ("Item,n|a,USD900|b,1500 USD", "max(n)", [(1500,)], "n is in USD"),
        ("Item,n|a,10|b,25|c,7|Total,42|Share,55%", "max(n)", [("7",)], "cells such as “55%”"),
        ("Item,n|a,10|b,25|c,7|Total,42|Target,50", "sum(n)", [(92,)], "below the total"),
        ("Month,n|Jan-24,1|Apr-24,5", "max(Month)", [("Jan-24",)], "compared as text"),
        ("Item,w|A,9 kg|B,120 kg", "max(w)", [("9 kg",)], "number(w)"),
        ("项目,金额|甲,9万|乙,120万", "max(number(金额))", [(1_200_000,)], "is text"),
        ("Version,n|3.1,5|3.10,7|3.9,2", "count(DISTINCT Version)", [(3,)], ""),
        ("Name,Phone|Ann,+4915100000001", "Phone", [("+4915100000001",)], ""),
        ("Part,Cycles|A,10⁶|B,200", "max(Cycles)", [("200",)], "10⁶"),
        ("Name,Hours|A,37:30|B,8:00", "max(Hours), sum(number(Hours))", [("37:30", 45.5)], "is text"),
    ],
)
def test_headers_and_cells_mean_what_a_person_takes_them_for(rows, sql, expected, note):
    answer = ask(rows.replace("|", "\n"), f"SELECT {sql} FROM t")
    assert answer.rows == expected
    assert_noted(note, answer)


def test_a_query_joins_files_and_tells_only_of_what_it_read():
    prices = {"price list.xlsx": workbook(Old=[["id", "price"], [1, 2]], New=[["id", "price"], [1, 3], [2, 4]])}
    sql = "SELECT sum(n * price) FROM t JOIN price_list_New USING (id)"
    answer = ask("id,n,weight\n1,5,9 kg\n2,1,tbd\n", sql, **prices)
    assert (answer.rows, answer.notes) == ([(19,)], [])
