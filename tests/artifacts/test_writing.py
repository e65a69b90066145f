"""Markdown becomes a Word document, a PDF or slides, and nothing in it is lost or run."""

from io import BytesIO
from zipfile import ZipFile

import docx
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager

from artifacts.checks import prose
from artifacts.conversions import from_text
from artifacts.formats import blocks, fonts
from artifacts.formats.pdf import writing as pdf
from artifacts.formats.slides import writing as slides
from artifacts.formats.word import writing as word
from tests.support.documents import content_of, picture, rewritten, saved
from tests.support.model import call, finish, write
from yaoyao.core import markdown
from yaoyao.core.errors import Invalid

SUFFIXES = ["docx", "pdf", "pptx"]
DEEP_LIST = "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(12)) + "\nAfterwards\n"


def made(suffix, text, template=None):
    manuscript = blocks.parse(text, lambda path: picture((800, 500)))
    return (
        pdf.write(manuscript) if suffix == "pdf" else {"docx": word, "pptx": slides}[suffix].write(manuscript, template)
    )


def read_back(suffix, text):
    return content_of(f"a.{suffix}", made(suffix, text)).text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_nothing_is_dropped(suffix):
    text = f"""# Costs

## Prices
Prices fell[^a], and fell again[^a]. See [the list](https://example.com/list).

| Item | Notes |
|---|---|
| A | one<br>two |

![A caption](chart.png)

> Quoted 2*3*4, and [the annex](annex.pdf)

```
code()
```

{DEEP_LIST}
## Sources
[1]: https://example.com/a
[IEA]: https://example.com/b

[^a]: Statistics office
[^unused]: Never cited
"""
    read = read_back(suffix, text)
    parts = [
        "Statistics office",
        "Never cited",
        "A caption",
        "Quoted 2*3*4",
        "annex.pdf",
        "code()",
        "level11",
        "Afterwards",
        "two",
    ]
    parts += [f"https://example.com/{page}" for page in ("a", "b", "list")]
    assert [part for part in parts if part not in read] == []
    assert made(suffix, text) == made(suffix, text)


def test_a_word_document_has_real_lists_footnotes_and_page_numbers():
    text = "**注意：**请先备份。这是**“热泵”**的报告[^1]。\n\n3. a\n4. b\n   - c\n\nText\n\n1. d\n\n[^1]: 国家统计局\n"
    data = made("docx", text)
    paragraphs = docx.Document(BytesIO(data)).paragraphs
    assert [run.text for run in paragraphs[0].runs if run.bold] == ["注意：", "“热泵”"]
    assert [one.text for one in paragraphs[1:]] == ["a", "b", "c", "Text", "d"]
    assert content_of("a.docx", data).text.endswith("3. a\n\n4. b\n\n   - c\n\nText\n\n1. d\n\n[^1]: 国家统计局\n\n")
    assert b'w:instr="PAGE"' in ZipFile(BytesIO(data)).read("word/footer1.xml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("|a|\n|-|\n|1|2|\n", "more cells than its header"), ("x[^1]", "has no text"), (">" * 60 + " x", "nested")],
)
def test_what_cannot_be_kept_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        made("docx", text)


@pytest.mark.parametrize("depth", [12, 80])
def test_the_chat_loses_nothing_after_a_deep_list(depth):
    shown = markdown.render("".join(f"{'  ' * level}- x{level}\n" for level in range(depth)) + "\nAfterwards")
    assert (f"x{depth - 1}" in shown, "Afterwards" in shown) == (True, True)


def test_checks_see_phrases_and_headings_through_their_marks():
    assert prose.phrases_in("For Acme\nCorp, or **Big** Ltd<br>two", ".md", ["Acme Corp", "Big Ltd two"]) == {
        "Acme Corp",
        "Big Ltd two",
    }
    assert [*prose.sections("## 💰 Costs\n## 2 Risks\n## 第三章 结论\n## IV. Plan\n## Slide 2: Next")] == [
        "costs",
        "risks",
        "结论",
        "plan",
        "next",
    ]


def test_text_never_becomes_typst_code(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("SECRET")
    code = f'#read("{secret.name}") #panic("x") $a^2$ @label <b> // ]) #include "data.json"'
    read = read_back("pdf", f"# {code}\n\n{code}\n\n| {code} |\n|---|\n| x |")
    assert " ".join(read.split()).count('#panic("x")') == 3
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="{tmp_path}/a.png"/></svg>'
    (tmp_path / "a.png").write_bytes(picture())
    with pytest.raises(Invalid):
        pdf.svg_as_png("a.svg", svg.encode())


def test_a_picture_must_be_one_of_the_topics(office, model):
    office.upload("out/chart.png", picture())
    references = ["chart.png", "../../etc/passwd", "/etc/hostname", "https://example.com/a.png"]
    results = office.has_lead_call(model, *(write("out/a.docx", f"Text ![]({one})") for one in references))
    assert [result["ok"] for result in results] == [True, False, False, False]


def test_chinese_is_set_in_a_font_of_the_system(chinese_font):
    assert "价格下降了两成" in read_back("pdf", "# 成本\n\n**价格下降了两成**")


def test_with_no_font_for_chinese_nothing_is_written_and_the_package_is_named(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(fonts.NoFont, match="fonts-noto-cjk"):
        made("pdf", "成本")
    assert "Łódź → 5 €" in read_back("pdf", "Łódź → 5 €")


def test_slides_have_layouts_and_notes():
    text = "# Review\nFor the board\n\n# Part one\n\n## Sales\n- Up\nNotes: Pause here"
    text += "\n\n## Chart\n![](a.png)\n\n演讲者备注：看图"
    deck = pptx.Presentation(BytesIO(made("pptx", text)))
    assert [one.slide_layout.name for one in deck.slides] == [
        "Title Slide",
        "Section Header",
        "Title and Content",
        "Title Only",
    ]
    assert [one.notes_slide.notes_text_frame.text for one in list(deck.slides)[2:]] == ["Pause here", "看图"]
    assert deck.slides[2].placeholders[1].text == "Up"


@settings(max_examples=8)
@given(st.integers(1, 30), st.integers(1, 900), st.integers(1, 40), st.sampled_from(["word ", "热泵"]))
def test_long_content_goes_on_to_further_slides_and_stays_on_them(items, words, rows, piece):
    text = "## Title\n" + "- item\n" * items + f"\n{piece * words}\n\n|a|b|\n|-|-|\n" + "|row|1|\n" * rows
    deck = pptx.Presentation(BytesIO(data := made("pptx", text)))
    read = content_of("a.pptx", data).text
    assert (read.count("item"), read.count(piece[0]) - rows * (piece[0] == "w"), read.count("row")) == (
        items,
        words,
        rows,
    )
    for shape in (shape for slide in deck.slides for shape in slide.shapes):
        assert shape.top + shape.height <= deck.slide_height
        for paragraphs in [shape.text_frame.paragraphs] if shape.has_text_frame else []:
            # Whatever the font, a letter takes 0.4 of its size and a line all of it.
            sized = [(len(one.text), one.runs[0].font.size) for one in paragraphs if one.runs]
            assert sum(size * -(-length * 0.4 * size // shape.width) for length, size in sized) <= shape.height


def test_a_workspaces_templates_give_their_look_and_none_of_their_text(office, outsider, model):
    letter, deck = docx.Document(), pptx.Presentation()
    letter.add_paragraph("Old text")
    letter.sections[0].header.paragraphs[0].text = "Acme letterhead"
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Old text"
    as_dotx = rewritten(saved(letter.save), "[Content_Types].xml", "document.main", "template.main")
    codes = [
        office.send_file("templates", *one).status_code
        for one in [("a.dotx", as_dotx), ("a.pptx", saved(deck.save)), ("b.pptx", as_dotx), ("a.txt", b"x")]
    ]
    assert (codes, len(office.all("templates")), outsider.all("templates")) == ([201, 201, 400, 400], 2, [])
    office.has_lead_call(model, write("a.pptx", "## Sales\n- New text"), write("a.docx", "# Memo\n\nNew text"))
    memo, shown = (
        office.get(f"artifacts/{file['id']}/text")["text"] for file in office.all(f"topics/{office.topic}/files")
    )
    assert ("Acme letterhead" in memo, "Old text" in memo + shown, "New text" in shown) == (True, False, True)


def test_a_preview_shows_pictures_totals_and_charts(office, model):
    chart = office.upload("chart.png", picture())
    sheet = {
        "name": "One",
        "csv": "a,n\nx,1.50\ny,2.25",
        "columns": [{"name": "n", "total": True}],
        "charts": [{"columns": ["a", "n"]}],
    }
    text = "![Sales](chart.png) ![Far](https://example.com/a.png)"
    office.has_lead_call(
        model,
        write("a.md", text),
        write("a.docx", "![Sales](chart.png)"),
        call("write_workbook", path="a.xlsx", sheets=[sheet]),
    )
    ids, browser = {file["path"]: file["id"] for file in office.all(f"topics/{office.topic}/files")}, office.browser()
    notes, memo, book = (browser.get(f"/files/{ids[path]}").text for path in ("a.md", "a.docx", "a.xlsx"))
    assert (f'<img src="/files/{chart["id"]}/embedded"' in notes, notes.count("<img")) == (True, 1)
    assert ("embedded?picture=1" in memo, "Total" in book, "3.75" in book) == (True, True, True)
    assert [browser.get(f"/files/{ids[path]}/embedded?picture=1")["Content-Type"] for path in ("a.docx", "a.xlsx")] == [
        "image/png"
    ] * 2


@pytest.mark.parametrize("request_", ["Make deck.pptx with at least 5 slides", "制作 deck.pptx，至少5页PPT"])
def test_a_deck_with_fewer_slides_than_were_asked_for_is_not_complete(office, model, request_):
    model.will("Lead", write("deck.pptx", "## Sales\n- Up\n## Costs\n- Down"), finish())
    office.deliver(request_)
    goal = office.outcome()
    assert (
        goal["status"] != "completed",
        [one["check"]["min_pages"] for one in goal["criteria"] if "min_pages" in (one["check"] or {})],
    ) == (True, [5])


def test_a_table_of_few_but_tall_rows_goes_on_to_the_next_page():
    rows = "".join(f"| {'Risk of delay. ' * 20} | {'Ask early. ' * 25} End{n} |\n" for n in range(12))
    content = content_of("a.pdf", from_text("a.pdf", f"| Risk | Remedy |\n|---|---|\n{rows}", None))
    assert (len(content.page_starts) > 1, content.text.index("End11") > content.page_starts[1]) == (True, True)
