"""The tracer by itself: what counts as a claim, and what supports one."""

import json
from contextlib import ExitStack
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from artifacts.tracing import constants, marking
from artifacts.tracing.checking import LooseFile, check_files
from artifacts.tracing.sources import Source
from artifacts.tracing.tracer import Tracer
from artifacts.tracing.typed_cells import KnownCells, sheets_of
from benchmarks.traces import CHINESE
from yaoyao.core.errors import Refusal

TABLE = 'Region,2024,2025\nNorth,166,"1,840,300"\nSouth,134,412.5\n'


def claims(text, *calculations, **sources):
    """A source's name has _ for its dot."""
    named = [(name.replace("_", "."), BytesIO(content.encode())) for name, content in sources.items()]
    found = check_files(text, named, calculations).claims
    assert all(text[claim.start : claim.end] == claim.text for claim in found)
    return found


def untraced(text, *calculations, **sources):
    return [claim.text for claim in claims(text, *calculations, **sources) if claim.status == "untraced"]


@pytest.mark.parametrize(
    "text",
    [
        "In 2024, and in 2019-20, and in the 1990s, there were 3 of them.",
        "On 31 December 2025, March 15, 2025-01-31 or 1/31/2025, at 14:30 or 11 am.",
        "See Table 12, section 4.2, page 314 and pp. 12-19, or note [14][^15].",
        "12. The twelfth item\n\n## 2.1 Results",
        "It runs on Python 3.11 and iOS 17, in version 2.14.1, on an A320 with GPT-4, COVID-19 and ISO 9001.",
        "Call +44 20 7946 0958 about order #10432, SKU-20441, the 400th of 00123.",
        "See https://example.org/2024/report-512?id=77 and sales_2500.csv, or mail a99@example.org.",
        "Set `retries=512`.\n\n```python\nlimit = 4096\n```",
        "2025年12月31日，第15章，图12，“十四五”期间，十分重要，千万不要，万一，一些。",
        "Ref: FIN-2026-114, ext. 214. Fortune 500 companies use Microsoft 365 tools from 9.30-10.15. Sales ($000).",
        "电话：021-58881234，双11和618大促，12楼1208会议室，7×24小时，一成不变。建议把活动名称改为“春季新品限时抢购节”。",
        "**3.2 Results**\n\n1.1 市场规模\n\n| Firm | Founded |\n|---|---|\n| Acme | 1987 |",
        'The chart called "Revenue by region and by month" (https://a.test) shows it.',
        "| Year | Order id |\n|---|---|\n| 2031 | 10432 |",
        "## References\n\n1. Smith, J. (2020). Heat pumps. Energy, 45(12), 233-250.",
        'The so-called "cost of living crisis of the decade" goes on. "I will not go there again", she said.',
    ],
)
def test_what_only_dates_or_labels_something_is_no_claim(text):
    assert untraced(text) == []


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("It cost **$5**, rose 4%, and took 2.5 days for 11 people.", ["$5", "4%", "2.5", "11"]),
        ("We have 2000 employees, and sold `4,934` units.", ["2000", "4,934"]),
        ("It reached five million, or sixty-six percent.", ["five million", "sixty-six percent"]),
        ("From 5–8 million, €3.2bn, 12k users, 40kWh and 25 bps.", ["5", "8 million", "€3.2bn", "12k", "40", "25 bps"]),
        (
            "销量为890万台，增长百分之三十五，共1亿2000万元，三百二十人。",
            ["890万", "百分之三十五", "1亿2000万", "三百二十"],
        ),
        ("| Item | Sales ($m) |\n|---|---|\n| Fans | 7 |", ["7"]),
        ("总收入为493万元见sales.csv。", ["493万"]),
        (
            "| Region | Orders | Day |\n|---|---|---|\n| North | 1875 | $120 |\n\nTotal orders: 2050",
            ["1875", "$120", "2050"],
        ),
        (
            "It reached 49344966500, or CHF4,934, or `USD 12.65`: Q1 250.",
            ["49344966500", "CHF4,934", "USD 12.65", "250"],
        ),
        ("Cost per day 450. Half a billion dollars, from a million customers.", ["450", "a billion", "a million"]),
        ("```\nTotal  4,934\n```", ["4,934"]),
        ("## Sources\n\nThe total was 4,934.", ["4,934"]),
        (
            "In May 15% left. Sales in Germany 310 stores. EBITDA 412.5 and Revenue: 512.",
            ["15%", "310", "412.5", "512"],
        ),
    ],
)
def test_a_number_that_states_something_is_a_figure(text, figures):
    assert untraced(text) == figures


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        (
            "It was 1,840,300.",
            ["1.8 million", "184万", "1,840,000", "about 2 million", "1 840 300", "1.84M"],
            ["1.9 million", "1.8 billion", "184", "1,840,301"],
        ),
        (
            "It was $166 million.",
            ["$166m", "1.66亿美元", "$0.17 billion", "166,000,000"],
            ["166 billion", "€166 million", "$166", "166%"],
        ),
        ("It has 166 stores.", ["166", "about 170", "more than 160"], ["166 million", "166%", "170", "more than 170"]),
        ("It fell by 34.2%.", ["34%", "-34.2 percent", "about 30%"], ["30%", "34.2 million", "34.20001%"]),
        ("Es waren 1.234,56 € und 7.890 Stück.", ["€1,234.56", "7,890"], ["123,456"]),
        ("Sixty-six writers came, and two hundred and ten guests.", ["66", "210"], ["60", "200"]),
        ("It used 740 MWh in 2.6 days, for US$50 million.", ["740 MWh", "$50m"], ["740 GWh", "2.6 weeks", "C$50m"]),
        ("| | 金额（元） |\n|---|---|\n| 收入 | 1200 |", ["1200元"], ["1200万元", "1200港元"]),
        (
            "| | Sales ($000) | Staff | Churn (%) |\n|---|---|---|---|\n| All | 4587 | 96 | 2.4 |",
            ["$4.6m", "2.4%"],
            ["€4.6m", "$4,587", "96%"],
        ),
        ("It grew from 5 to 8 million.", ["5 million", "8,000,000"], ["5 billion"]),
        (
            "(in thousands)\n\n| | 2025 |\n|---|---|\n| Cash | 22,446 |",
            ["$22.4 million", "22,446 thousand"],
            ["22,446 million", "22.4 thousand"],
        ),
        ("| | Share |\n|---|---|\n| Cash | 0.415 |", ["41.5%"], ["4.15%"]),
    ],
)
def test_a_figure_may_be_rounded_and_rescaled_but_no_scale_may_conflict(source, right, wrong):
    text = "\n\n".join(f"That makes {figure} in all." for figure in [*right, *wrong])
    found = claims(text, a_md=source)
    assert [claim.status for claim in found] == ["traced"] * len(right) + ["untraced"] * len(wrong)


def test_a_bare_cell_supports_a_scale_and_the_evidence_is_that_cell_alone():
    (claim,) = claims("The North made 166 million in 2024.", t_csv=TABLE)
    assert (claim.source, claim.evidence.cells) == ("t.csv", [("Region", "North"), ("2024", "166")])


@pytest.mark.parametrize("name", ["a_csv", "a_txt"])
def test_cells_that_stand_side_by_side_are_two_numbers(name):
    sources = {name: "Category,Q1,Q2\nAppliances,680,774\n"}
    assert untraced("Appliances sold 680, then 774, and never 680,774.", **sources) == ["680,774"]


def test_a_number_from_another_row_than_the_one_named_is_untraced_with_the_right_cell_as_nearest():
    (claim,) = claims("In 2024 the South made 166.", t_csv=TABLE)
    assert (claim.problem, claim.nearest.text) == ("other_row", "134")
    assert untraced("The South made 134, against 166 for the best region.", t_csv=TABLE) == []
    assert untraced("Revenue grew 12%.", t_csv="Item,2025\nRevenue,15\nGrowth,12%\n") == []


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("The margin in North was 39.5%. The margin in South was 39.5%.", ["39.5%"]),
        ("North's margin was 39.5%. We took 555 orders.", []),
        ("North revenue was 800,100.", ["800,100"]),
        ("North revenue was 950,250 and South revenue was 1,200,500.", ["950,250", "1,200,500"]),
        ("The North plant had revenue of 950,250.", ["950,250"]),
        ("North and South had revenue of 1,200,500 and 950,250 respectively.", []),
        ("In total, the best region placed 340 orders, well ahead of South.", []),
        ("North led on revenue, with 340 purchases. Its cost was 800,100.", []),
        ("| Region | Cost |\n|---|---|\n| South | 950,250 |\n| North | 800,100 |", ["950,250"]),
    ],
)
def test_the_words_around_a_figure_choose_its_row_and_its_column(text, wrong):
    rows = ["Region,Revenue,Cost,Orders,Margin", "North,1200500,800100,340,39.5%", "South,950250,700300,215,44.6%"]
    assert untraced(text, t_csv="\n".join([*rows, "Total,2150750,1500400,555,41%"])) == wrong


@pytest.mark.parametrize(
    ("quotation", "is_traced"),
    [
        ("we had a good year ... and we thank our staff", True),
        ("[W]e do not expect [the] delays to last", True),
        ("we do ... expect any delays to last", False),
        ("we do [really] expect any delays to last", False),
        ("we had [not] a good year", False),
        ("we [lost it all because the board lied]", False),
        ("able to pay its debts", False),
        ("I would like more flexible hours", True),
    ],
)
def test_a_quotation_cannot_be_turned_round_and_its_evidence_has_nothing_that_it_left_out(quotation, is_traced):
    speech = "We had a good year. Bob is secret. And we thank our staff. We do not expect any delays to last."
    survey = "name,answer,health\nAnn,I would like more flexible hours,secret\n"
    (claim,) = claims(f'In Kim\'s words, "{quotation}".', a_md=f"{speech} It is unable to pay its debts.", s_csv=survey)
    assert (claim.status == "traced", "secret" in claim.model_dump_json()) == (is_traced, False)


def test_a_table_is_the_servers_only_if_it_has_no_further_number_and_no_row_twice():
    known = KnownCells()
    known.add_rows([["North", 4434496.65]])
    for more, is_the_servers in [("", True), ('Adj,"$500,000"', False), ("North,4434496.65", False)]:
        with ExitStack() as stack:
            file = LooseFile("a.csv", BytesIO(f"Region,Revenue\nNorth,4434496.65\n{more}".encode()), stack)
            assert known.has_all_numbers_of(sheets_of(file)[1]) is is_the_servers


@pytest.mark.parametrize(
    ("formula", "constant"),
    [
        ('SUMIF(A:A,">517",B:B)/12+PERCENTILE(B2:B9,0.75)', ""),
        ("IF(B2>517,ROUND(B2*(1+7%),2),0)", ""),
        ("IFS(B2>0,4934496.65)", "4934496.65"),
        ('XLOOKUP("x",A1:A2,B1:B2,517)', "517"),
        ("B2+INDEX({500000},1)", "500000"),
        ('B2+"500,000"', "500000"),
    ],
)
def test_a_formulas_constants_must_be_traced(formula, constant):
    assert Tracer([Source("a.md", "It is 7%.")]).evidence.untraced_in(constants.of_formula(formula)) == constant


@pytest.mark.parametrize("rows", [104, 3000])
def test_a_large_tables_cell_counts_only_if_the_sentence_names_its_row(rows):
    lines = (
        f"Shop {'abcdefghijklmnopqrstuvwxyz'[n % 26]}{'x' * (n // 26)},North,{5000 + n}.25,1,2" for n in range(rows)
    )
    table = "shop,region,sales,a,b\n" + "\n".join(lines)
    text = (
        f"Shop c sold 5,002.25. One sold 5,003.25. The North sold 5,004.25. Shop c sold 5,005.25. It has {rows} rows."
    )
    assert untraced(text, t_csv=table) == ["5,003.25", "5,004.25", "5,005.25"]


@pytest.mark.parametrize(
    "citing",
    [
        "It was {} (https://a.test/x).",
        "It was [{}](https://a.test/x/).",
        "It was {}.[^1] More.\n\n[^1]: A report, https://a.test/x",
        "It was {} [2].\n\n## References\n\n1. https://b.test\n2. https://a.test/x",
        "数量为{}。[1]\n\n[1] https://a.test/x",
        "| Item | Size | From |\n|---|---|---|\n| It | {} | https://a.test/x |",
    ],
)
def test_a_sentence_that_cites_a_source_is_held_to_it(citing):
    sources = [("https://a.test/x", BytesIO(b"It was 310.")), ("https://b.test", BytesIO(b"It was 890."))]
    (wrong,) = check_files(citing.format(890), sources).claims
    assert (wrong.problem, wrong.contradicts, wrong.nearest.text) == ("not_in_cited", True, "310")
    for _name, file in sources:
        file.seek(0)
    assert check_files(citing.format(310), sources).claims[0].source == "https://a.test/x"


def test_a_result_supports_a_citing_sentence_only_if_it_comes_from_the_cited_source():
    text = "It grew by 25 (a.md). It grew by 25 (b.md). It grew by 25 (c.md)."
    found = claims(text, "120 - 95", a_md="From 95 to 120.", b_md="From 95 up to 120.", c_md="It grew.")
    assert [claim.status for claim in found] == ["traced", "traced", "untraced"]


def test_a_file_is_cited_by_its_name_and_a_page_that_was_not_read_supports_nothing():
    text = "By a.md it was 310. By b.md it was 310. It was 310 (https://c.test)."
    assert [one.problem for one in claims(text, a_md="310 of them", b_md="890 of them")] == [
        "",
        "not_in_cited",
        "cited_unread",
    ]


@pytest.mark.parametrize(
    ("quotation", "status"),
    [
        ("we expect demand to recover by the spring", "traced"),
        ("We **expect** demand to recover… if prices fall 3.5%.", "traced"),
        ("we expect demand to collapse by the spring", "untraced"),
        ("if prices fall 3.5%… we expect demand", "untraced"),
    ],
)
def test_a_quotation_must_be_in_a_source_word_for_word(quotation, status):
    source = "Intro. Kim: “We expect demand to\nrecover by the spring, if prices fall 3.5%.” Unrelated secret."
    for text in (f"Kim said: “{quotation}”", f'According to the chair:\n\n> "{quotation}"'):
        claim = claims(text, a_md=source)[0]
        assert (claim.kind, claim.status) == ("quotation", status)
        assert "secret" not in claim.model_dump_json()


@pytest.mark.parametrize(
    ("figure", "expressions", "is_traced"),
    [
        ("23.9%", ["(166 - 134) / 134"], True),
        ("150", ["(166 + 134) / 2"], True),
        ("25", ["300 / 12", "166 + 134"], True),
        ("1,200", ["100 * 12"], True),
        ("177.62", ["166 * 1.07"], True),
        ("2,340,300", ["1840300 + 500000"], False),
        ("2,340,300", ["1840300 + 5 * 100000"], False),
        ("2,340,300", ["1840300 + 5 * 10**5"], False),
        ("1,940,300", ["1840300 + 100000"], False),
        ("4,934,496", ["4934496"], False),
        ("4,934,496", ["4934496 + 166 - 166"], False),
        ("4,900,000", ["(4 * 10 + 9) * 100000"], False),
        ("216.63", ["166 * 1.305"], False),
    ],
)
def test_a_calculation_counts_only_if_its_constants_do(figure, expressions, is_traced):
    assert (
        not untraced(f"That makes {figure}.", *expressions, t_csv=TABLE, a_md="Prices rise by 7%, to $100.")
    ) is is_traced


@pytest.mark.parametrize("expression", ["__import__('os')", "9**9**9**9", "1/0", "1+" * 2000 + "1", "[1]*9", "(" * 500])
def test_a_calculation_is_arithmetic_and_nothing_else(expression):
    with pytest.raises(Refusal) as refusal:
        claims("It is 12.", expression)
    assert refusal.value.code == "bad_expression"


@pytest.mark.parametrize(
    ("sql", "counts"),
    [
        ("SELECT round(sum(x) * 100.0 / count(*), 2) AS v FROM t WHERE x > 517 AND d LIKE '2025-%' LIMIT 25", True),
        ("SELECT sum(CASE WHEN x > 517 THEN x ELSE 0 END) / 1000000 AS v FROM t", True),
        (
            "WITH m AS (SELECT CASE WHEN x > 517 THEN 'over 517' END AS band, x FROM t) "
            "SELECT sum(x) AS v FROM m GROUP BY band",
            True,
        ),
        ("SELECT sum(x) * 1.07 AS v FROM t WHERE strftime('%Y', d) = '2025'", True),
        (
            "SELECT sum(CASE strftime('%m', d) WHEN '11' THEN x END) "
            "+ julianday('2024-12-31') - julianday(d) AS v FROM t",
            True,
        ),
        ("SELECT printf('4934496%s', '') AS v FROM t", False),
        ('SELECT "4934496" AS v FROM t', False),
        ("SELECT 4 || 9 || 3 AS v FROM t", False),
        ("SELECT 5 * 7 AS v FROM t", False),
        ("SELECT 4934496 AS v FROM t", False),
        ("SELECT '4,934,496' AS v FROM t", False),
        ("SELECT '4934' || '496' AS v FROM t", False),
        ("SELECT sum(x) + 500000 AS v FROM t", False),
        ("SELECT sum(x) + 5 * 100000 AS v FROM t", False),
        ("SELECT sum(x) * 1.1127 AS v FROM t", False),
        ("SELECT max(sum(x), 4934496) AS v FROM t", False),
        ("SELECT 0x4B4B60 AS v FROM t", False),
        ("SELECT * FROM (SELECT sum(x) + 500000 AS v FROM t)", False),
        ("WITH a(k) AS (SELECT 500000), b AS (SELECT k AS j FROM a) SELECT sum(x) + j AS v FROM t, b", False),
        ("SELECT sum(x) AS v FROM t UNION ALL SELECT 4934496", False),
        ("SELECT sum(x) AS v FROM (SELECT x FROM t UNION ALL SELECT 500000)", False),
        ("SELECT column1 AS v FROM (VALUES (4934496))", False),
        ("SELECT count(*) AS v FROM (SELECT * FROM t, t AS u LIMIT 4934496)", False),
    ],
)
def test_a_querys_result_counts_only_if_the_constants_that_feed_it_do(sql, counts):
    tracer = Tracer([source := Source("a.md", "Prices rise by 7%.")])
    tracer.evidence.add_query(sql, [source], ["v"], [[4934496]])
    assert (tracer.trace("It is 4,934,496.")[0].status == "traced") is counts


@pytest.mark.parametrize(
    "case", list(map(json.loads, CHINESE.read_text().splitlines())), ids=lambda case: case["sources"][0]["name"]
)
def test_a_right_chinese_sentence_is_traced_and_a_wrong_one_is_not(case):
    sources = {one["name"]: one["text"] for one in case["sources"]}
    for claim in case["claims"]:
        assert untraced(claim["right"], *claim["calculations"], **sources) == []
        assert untraced(claim["wrong"], *claim["calculations"], **sources)


def test_a_document_with_too_many_figures_is_refused(limit):
    limit(max_claims=2)
    with pytest.raises(Refusal, match="too many figures"):
        claims("11, 12 and 13 of them.")


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*'0159.,%$|\n "“”[]()*<>万亿十-e^`', "million", " said ", "<b>", "|---|\n", "\U0010f000"]),
        max_size=40,
    ).map("".join)
)
def test_any_text_is_traced_to_itself_and_marked_without_a_tag_of_its_own(text):
    found = Tracer([Source("a.md", text)]).trace(text)
    html = marking.marked("a.md", text, found).html
    assert ("<b>" in html, html.count("<button")) == (False, len(found))


def test_the_endpoint_answers_with_each_claim_and_names_a_source_that_it_cannot_read(office):
    sources = [{"name": "t.csv", "text": TABLE}, {"name": "scan.pdf", "text": "no PDF"}]
    found = office.post(
        "traces", text="It made 1.8 million, up 35%, or 300.", sources=sources, calculations=["166+134"]
    )
    shown = [[one[name] for name in ("kind", "text", "start", "end", "status", "source")] for one in found["claims"]]
    assert shown == [
        ["figure", "1.8 million", 8, 19, "traced", "t.csv"],
        ["figure", "35%", 24, 27, "untraced", None],
        ["figure", "300", 32, 35, "traced", "166+134"],
    ]
    assert "scan.pdf does not open" in found["notes"][0]
    assert office.refused("POST", "traces", text="12", sources=[], calculations=["x"])["code"] == "bad_expression"


def test_a_large_request_is_traced_in_a_child_process():
    assert untraced("It was 310, not 890.", a_md="Filler text. " * 9000 + "It was 310.") == ["890"]


def test_a_row_is_named_by_another_form_of_its_label():
    returns = "reason,count\nwrong size,30\ndamaged,12\nchanged mind,8"
    text = "Wrong size accounts for 30 returns, well ahead of damage (12) and changes of mind (8)."
    assert untraced(text, returns_csv=returns) == []


def test_the_end_of_a_longer_file_name_cites_nothing():
    sources = {"prices_csv": "Item,Price\nLamp,77\n", "notes_md": "It cost 45 then."}
    assert untraced("It cost 45 (old-prices.csv).", **sources) == []
    assert untraced("It cost 45 (prices.csv).", **sources) == ["45"]


@pytest.mark.parametrize("label", ["Q2", "h2", "FY2"])
def test_the_name_of_a_period_supports_no_figure_and_is_no_hint(label):
    table = f"period,revenue\n{label},1236\n"
    two, three, revenue = claims("Costs rose 2%. Prices rose 3%. Revenue was 1,236.", sales_csv=table)
    assert [(one.status, one.nearest) for one in (two, three)] == [("untraced", None)] * 2
    assert revenue.status == "traced"
