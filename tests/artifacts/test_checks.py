import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import ValidationError

from artifacts import checks, citations, paths, quotes
from artifacts.checks import running
from artifacts.formats import patches
from tests.support.documents import document, pdf, picture, slides, word, workbook, zipped


def run(files, **check):
    return running.run(checks.Check(**check), [document(path, content) for path, content in files.items()], None)


@pytest.mark.parametrize(
    ("content", "check", "failure"),
    [
        ("one two three", {"min_words": 3, "max_words": 3}, ""),
        ("# one - two | ---", {"min_words": 3}, "has 2 words, and needs at least 3"),
        ("热泵很好 it's fine", {"min_words": 6, "max_words": 6}, ""),
        ("热泵很好", {"max_words": 3}, "has 4 words, and may have 3"),
        ("Ｍｉｌｖｕｓ", {"contains": ["milvus"]}, ""),
        ("Qdrant", {"contains": ["Milvus", "qdrant"]}, "does not contain “Milvus”"),
        ("a.c", {"contains": ["a.*"]}, "does not contain “a.*”"),
        ("Costs: TODO", {"not_contains": ["todo"]}, "must not contain “todo”"),
        ("By Acme\nCorp", {"not_contains": ["Acme Corp"]}, "must not contain “Acme Corp”"),
        ("By **Acme** Corp", {"not_contains": ["Acme Corp"]}, "must not contain “Acme Corp”"),
        ("> [Acme](https://a.example)\n> _Corp_", {"contains": ["Acme Corp"]}, ""),
        ("远**大**\n公\u200b司", {"contains": ["远大公司"]}, ""),
        ("Call `__init__` with a*b", {"contains": ["__init__", "a*b"]}, ""),
        ("snake_case", {"not_contains": ["snakecase"]}, ""),
        ("## 2 Risks\nFew\n## IV. Plan\nGo\n## 第三章 结论\n好", {"headings": ["Risks", "Plan", "结论"]}, ""),
        ("## Part II — Costs\nLow\n## （一）背景\n有\n## 💡 Ideas\nSome", {"headings": ["Costs", "背景", "Ideas"]}, ""),
        ("## 2023 Results\nUp", {"headings": ["2024 Results"]}, "lacks the headings “2024 Results”"),
        ("# Costs\nTODO\n# Risks\n*TBD*\n", {"headings": ["Costs", "Risks"]}, "holds only a placeholder"),
        ("# 背景\n（待补充）", {}, "holds only a placeholder"),
        ("# Costs\nLow\n# Risks\n- TODO: write this", {"headings": ["Costs", "Risks"]}, "has nothing under “Risks”"),
        ("# Costs\nLow\n# Risks\n[Insert risks here]", {"headings": ["Risks"]}, "has nothing under “Risks”"),
        ("# Risks\nNone\n# Next\nTODO: call the bank", {"headings": ["Risks", "Next"]}, ""),
        ("word " * 40, {"min_pages": 3}, "is too short: its page count is about 1, and must be at least 3"),
        ("word " * 3000, {"max_pages": 2}, "is too long: its page count is about 4, and may be 2"),
        ("## 1. **Costs**:\nHigh\n\nRisks\n-----\n- few", {"headings": ["costs", "## Risks"]}, ""),
        ("## 一、背景：\n有", {"headings": ["背景"]}, ""),
        ("# Costs\n## Detail\nHigh", {"headings": ["Costs"]}, ""),
        ("# Costs\n# Risks\nFew", {"headings": ["Costs", "Risks"]}, "has nothing under “Costs”"),
        ("# Costs\n## Detail\n", {"headings": ["Costs"]}, "has nothing under “Costs”"),
        ("```\n# Costs\nHigh\n```", {"headings": ["Costs"]}, "lacks the headings “Costs” (write it as “## Costs”)"),
        (" \n\u3000\n", {}, "is blank"),
    ],
)
def test_a_check_holds_or_says_exactly_why_not(content, check, failure):
    outcome = run({"a.md": content}, path="a.md", **check)
    assert (outcome.passed, outcome.detail) == (not failure, failure and f"a.md {failure}")


def test_pages_are_counted_in_a_pdf_and_said_to_be_estimated_elsewhere():
    assert run({"a.pdf": pdf("One", "Two")}, path="a.pdf", min_pages=2, max_pages=2).detail == ""
    assert "page count is 2, and may be 1" in run({"a.pdf": pdf("One", "Two")}, path="a.pdf", max_pages=1).detail
    outcome = run({"a.docx": word(*["word " * 100] * 9)}, path="a.docx", min_pages=2, max_pages=2)
    assert (outcome.passed, outcome.detail) == (True, "a.docx has no fixed pages; its length suggests about 2")


def test_with_any_file_one_that_passes_is_enough_and_is_the_one_that_the_check_rests_on():
    files = {"notes.md": "Short", "report.md": "Long enough now", "chart.png": picture()}
    assert run(files, path="**", any_file=True, min_words=3).paths == ["report.md"]
    assert "report.md has 3 words" in run(files, path="**", any_file=True, min_words=9).detail
    assert run(files, path="**/*.docx", any_file=True).detail == "A .docx file is missing"


def test_only_valid_files_count_towards_min_count():
    outcome = run({"1.json": "{}", "2.json": "{oops", "3.txt": "x"}, path="*.json", min_count=2)
    assert not outcome.passed
    assert "1 of 2 files" in outcome.detail
    assert "2.json is not valid JSON" in outcome.detail


def test_every_matching_file_must_pass():
    assert run({"a.md": "Milvus", "b.md": "other"}, path="*.md", contains=["Milvus"]).detail.startswith("b.md")


@pytest.mark.parametrize(
    "check",
    [{}, {"path": "a.md", "colour": 1}, {"path": "../a"}, {"path": "a", "min_words": 5, "max_words": 4}],
)
def test_a_check_that_cannot_run_is_refused_when_written(check):
    with pytest.raises(ValidationError):
        checks.Check(**check)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_an_upload_reads_the_same_however_it_was_saved(encoding):
    assert document("a.csv", "姓名,金额\r\n张三,12\r\n".encode(encoding)).text == "姓名,金额\n张三,12\n"


def test_accents_are_not_taken_for_chinese_nor_a_program_for_text():
    assert document("a.txt", "Fuë Tâlé-Taçdümü ± ½").text == "Fuë Tâlé-Taçdümü ± ½"
    assert document("a.bin", bytes(range(256)) * 7 + b"\0").text is None


@pytest.mark.parametrize(
    ("path", "glob", "matches"),
    [
        ("a.md", "*.md", True),
        ("docs/a.md", "*.md", False),
        ("docs/a.md", "**/*.md", True),
        ("a.md", "**/*.md", True),
        ("src/x/y.py", "src/**", True),
        ("[id].md", "[id].md", True),
        ("a/" * 100 + "b", "**/" * 50 + "c", False),
    ],
)
def test_globs(path, glob, matches):
    assert paths.matches(path, glob) is matches


@given(st.lists(st.sampled_from(["../", "..\\", "./", "/", "a", "a/", "C:", " ", "\0"]), max_size=6).map("".join))
@example("../a")
def test_no_path_leaves_the_tree(raw):
    try:
        path = paths.normalise(raw)
    except paths.BadPath:
        return
    assert not {"", ".", ".."} & set(path.split("/"))
    assert not set(path) & {"\\", "\0"}


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("heat pumps  move\nheat", True),
        ("“Heat pumps move heat.”", True),
        ("see the guide first second", True),
        ("效率达到300%", True),
        ("heat pumps make heat", False),
        ("a", False),
        ("", False),
        ("**", False),
    ],
)
def test_a_quote_is_found_whatever_its_spacing_width_and_marks(quote, found):
    text = (
        "# Title\n**Heat pumps** move heat, see [the guide](https://example.com)\n- first\n- second\n效率达到 ３００％"
    )
    assert quotes.is_quoted(quote, text) is found


def test_the_nearest_passage_is_the_one_that_was_misquoted():
    text = "Boilers burn gas. Heat pumps move heat from outside. Insulation matters."
    assert quotes.nearest_passage("heat pumps make heat outside", text) == "Heat pumps move heat from outside."


@pytest.mark.parametrize(
    ("path", "good", "bad", "cause"),
    [
        ("a.json", "[1]", "[NaN]", "not valid JSON"),
        ("a.csv", "a,b\n1,2\n", 'a,b\n1,"2\n', "unclosed quote"),
        ("a.docx", word("Text"), b"PK\3\4 broken", "does not open as Word"),
        ("a.xlsx", workbook(One=[["a"], [1]]), b"a,b\n1,2\n", "does not open as Excel"),
        ("a.pptx", slides("Sales"), zipped({"other": "x"}), "does not open"),
        ("a.pdf", pdf("Text"), b"# A report", "does not open as PDF"),
        ("a.png", picture(), picture()[:60], "does not open as an image"),
        ("a.svg", "<svg/>", "<html/>", "does not open as SVG"),
        ("a.patch", patches.between("a.py", b"1\n", b"2\n"), "I changed a.py", "not a patch"),
        ("a.diff", "--- a\n+++ b\n@@ -1 +1 @@\n-1\n+2\n", "--- a\n+++ b\n@@ -1,4 +1,4 @@\n-1\n+2\n", "wrong number"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_a_file_counts_only_if_it_opens_as_its_type(path, good, bad, cause):
    assert run({path: good}, path=path).passed
    assert cause in run({path: bad}, path=path).detail


def test_a_schema_names_the_place_at_fault():
    schema = {"type": "array", "items": {"$ref": "#/$defs/row"}, "$defs": {"row": {"required": ["price"]}}}
    outcome = run({"good.json": '[{"price": 1}]', "bad.json": '[{"price": 1}, {}]'}, path="*.json", json_schema=schema)
    assert outcome.detail == "bad.json does not fit the schema ($[1]: 'price' is a required property)"


def test_a_schema_that_never_ends_is_cut_off(limit):
    limit(query_seconds=1)
    outcome = run({"a.json": f'"{"a" * 60}!"'}, path="a.json", json_schema={"pattern": "^(a+)+$"})
    assert not outcome.passed
    assert "YAOYAO_QUERY_SECONDS" in outcome.detail


@pytest.mark.parametrize(
    ("text", "is_fetched"),
    [
        ("See https://example.com/pricing.", True),
        ("[prices](HTTP://Example.com/pricing/#plans)", True),
        ("来源：https://example.com/pricing，其余从略", True),
        ("见https://example.com/pricing的说明", True),
        ("Milvus,https://example.com/pricing,12", True),
        ("<https://example.com/wiki/%E4%BB%B7%E6%A0%BC_(2026)>", True),
        ("https://example.com/pricing/的说明", True),
        ("https://example.com/pricing/企业版", False),
        ("https://example.com/pricing/enterprise", False),
        ("https://example.com/pricing?plan=pro", False),
        ("https://example.com", False),
        ("www.example.org/pricing", False),
    ],
)
def test_a_citation_is_matched_whatever_its_spelling_but_only_to_its_own_page(text, is_fetched):
    fetched = {citations.canonical(url) for url in ["https://example.com/pricing", "example.com/wiki/价格_(2026)"]}
    (url,) = citations.cited(text)
    assert bool(citations.among(url, fetched)) is is_fetched


@pytest.mark.parametrize("text", ["见{}和{}。", "Milvus,{},{}", "{};{}", "{}、{}"])
@pytest.mark.parametrize("second", ["https://example.com/b", "www.example.org/b"])
def test_a_fetched_page_does_not_vouch_for_an_address_that_runs_on_from_it(text, second):
    cited = citations.cited(text.format("https://example.com/a", second))
    assert [url for url in cited if not citations.among(url, {"example.com/a"})] == [second]
