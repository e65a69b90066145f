"""What a person sees in a Word document, a PDF or slides is what agents and checks get."""

from io import BytesIO

import docx
import pptx
import pytest
import typst
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, RectangleObject, TextStringObject

from artifacts import checks, parsed
from artifacts.checks import running
from artifacts.formats import Unreadable
from tests.support.documents import content_of, document, pdf, picture, rewritten, saved, word, workbook
from tests.support.model import call

LOCKED_OFFICE_FILE = b"\xd0\xcf\x11\xe0" + bytes(500) + "EncryptedPackage".encode("utf-16-le")


def text(words, marks=""):
    return f'<w:r><w:rPr>{marks}</w:rPr><w:t xml:space="preserve">{words}</w:t></w:r>'


def with_runs(runs):
    made = docx.Document()
    made.element.body.insert(
        0, parse_xml(f'<w:p {nsdecls("w", "m")} xmlns:v="urn:schemas-microsoft-com:vml">{runs}</w:p>')
    )
    return saved(made.save)


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{one}"/></w:r>' for one in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{text(result)}{end}"


def box(words):
    inside = f"<w:txbxContent><w:p>{text(words)}</w:p></w:txbxContent>"
    return f"<w:r><w:pict><v:shape><v:textbox>{inside}</v:textbox></v:shape></w:pict></w:r>"


def set_by_typst(source, **pictures):
    return typst.compile({"main.typ": source.encode(), **pictures} if pictures else source.encode())


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (text("10") + text("6", '<w:vertAlign w:val="superscript"/>'), "10^6"),
        (text("CO") + text("2", '<w:vertAlign w:val="subscript"/>'), "CO₂"),
        (text("Fee: 100") + text(" or 60", "<w:vanish/>"), "Fee: 100"),
        (text("Fee: ") + text("9", "<w:strike/>") + text("0", "<w:strike/>") + text(" 80"), "Fee: ~~90~~ 80"),
        (f"<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins>{text('June')}</w:ins>", "~~May~~June"),
        (text("1,2") + text("00", "<w:b/>"), "1,200"),
        (text("Offer") + box("Until March"), "Offer\n\nUntil March"),
        (
            '<w:r><w:sym w:font="Wingdings 2" w:char="F052"/><w:t>Yes</w:t>'
            '<w:sym w:font="Wingdings 2" w:char="F0A3"/></w:r>',
            "☑Yes☐",
        ),
        (field('HYPERLINK "https://example.com/a"', "source"), "[source](https://example.com/a)"),
        (
            "<m:oMath><m:f><m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e>"
            "<m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:den></m:f></m:oMath>",
            "(a+b)/(x^2)",
        ),
    ],
    ids=range(10),
)
def test_formatting_and_special_runs_in_a_word_document_are_read(runs, expected):
    assert content_of("a.docx", with_runs(runs)).text.strip() == expected


def test_a_word_documents_headers_comments_numbering_and_merged_cells_are_read():
    made = docx.Document()
    made.sections[0].header.paragraphs[0].text, made.sections[0].footer.paragraphs[0].text = "Acme Corp", "Draft 3"
    clauses = [made.add_paragraph(name, "List Number") for name in ("Scope", "Payment")]
    made.add_comment(clauses[1].runs, "Too late", author="Bo")
    table = made.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Pump"
    table.cell(2, 0).merge(table.cell(2, 1)).text = "Delivery"
    table.cell(2, 2).text = "15"
    content = content_of("a.docx", data := saved(made.save))
    assert content.text.split("\n\n")[:4] == [
        "Header: Acme Corp",
        "Footer: Draft 3",
        "1. Scope",
        "2. Payment [Comment by Bo: Too late]",
    ]
    assert content.text.endswith("| Pump | | |\n| Delivery | | 15 |\n\n")
    assert content.words == 8
    banned = checks.Check(path="a.docx", not_contains=["Acme Corp"])
    assert "must not contain" in running.run(banned, [document("a.docx", data)], None).detail


def test_a_strict_document_and_one_that_is_only_a_text_box_are_read():
    usual, strict = "schemas.openxmlformats.org/wordprocessingml/2006/main", "purl.oclc.org/ooxml/wordprocessingml/main"
    flyer = document("a.docx", rewritten(with_runs(box("Until 30 April")), "word/document.xml", usual, strict))
    assert running.run(checks.Check(path="a.docx", contains=["30 April"]), [flyer], None).passed


def test_a_pdfs_table_keeps_its_gaps_and_its_columns_their_order():
    table = (
        "#table(columns: (4cm,) * 3, stroke: none, [Item], [Debit], [Credit], [Rent], [500], [], [Refund], [], [80])"
    )
    content = content_of("a.pdf", set_by_typst(f"{table} Up to 10#super(typographic: false)[6] cycles."))
    assert "| Rent | 500 | |\n| Refund | | 80 |" in content.text
    assert "10^6 cycles" in content.text
    columns = f"= Title\n#columns(2)[{'left side words ' * 40} #colbreak() {'right hand text ' * 40}]"
    read = content_of("a.pdf", set_by_typst(columns)).text
    assert (read.rindex("left") < read.index("right"), "|" in read) == (True, False)


def test_a_pdfs_filled_form_is_read():
    writer = PdfWriter(BytesIO(pdf("Amount claimed:")))
    names = {"/Type": "/Annot", "/Subtype": "/Widget", "/FT": "/Tx"}
    entries = {key: NameObject(value) for key, value in names.items()} | {
        "/Rect": RectangleObject([120, 355, 250, 375])
    }
    entries |= {"/T": TextStringObject("amount"), "/V": TextStringObject("1250")}
    widget = writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in entries.items()}))
    form = DictionaryObject({NameObject("/Fields"): ArrayObject([widget.indirect_reference])})
    writer.root_object[NameObject("/AcroForm")] = form
    assert content_of("a.pdf", saved(writer.write)).text == "Amount claimed: 1250\n"


def test_scanned_pages_are_named_and_go_to_a_model_that_takes_images(office, model, configure):
    scan = f"#pagebreak() #image(bytes(({','.join(map(str, picture((4, 6))))})), width: 100%, height: 100%)"
    office.upload("contract.pdf", set_by_typst(f"The terms follow. {scan}"))
    (blind,) = office.has_lead_call(model, call("read_file", path="contract.pdf"))
    assert (blind["notes"], "images" in blind) == (
        ["These pages are pictures, with no text that can be read: 2."],
        False,
    )
    configure(takes_images=True)
    seen, page, beyond = office.has_lead_call(
        model, call("read_file", path="contract.pdf"), *(call("view_file", path="contract.pdf", page=n) for n in (1, 3))
    )
    assert (seen["imagesOfPages"], page["pages"], "pages 1 to 2" in beyond["message"]) == ([2], 2, True)
    assert str(model.requests[-1].body).count("data:image/png") == 2


def test_slides_have_their_titles_charts_and_notes():
    deck, figures = pptx.Presentation(), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Sales", "Up a tenth"
    slide.notes_slide.notes_text_frame.text = "Pause here"
    figures.categories = ["East", "West"]
    figures.add_series("2024", [3, 4.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, figures)
    slide.element.set("show", "0")
    content = content_of("a.pptx", saved(deck.save))
    assert content.text.startswith("## Slide 1: Sales\n\n- Up a tenth\n\n![](#picture-1)")
    assert content.text.endswith("| West | 4.5 |\n\nNotes: Pause here\n")
    assert "hidden" in str(content.notes[0])


@pytest.mark.parametrize(
    ("path", "data", "cause"),
    [
        *((f"a.{suffix}", LOCKED_OFFICE_FILE, "locked with a password") for suffix in ("docx", "xlsx", "pptx")),
        ("a.pdf", pdf("x", password="secret"), "locked with a password"),
        *((f"a.{suffix}", word("Text")[:900], "It is damaged") for suffix in ("docx", "xls", "ods", "pptx", "pdf")),
        ("a.pptx", word("Text"), "another kind of file"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "Save it as .docx"),
    ],
    ids=range(11),
)
def test_a_file_that_does_not_open_gets_its_cause_in_plain_words(path, data, cause):
    with pytest.raises(Unreadable, match=cause):
        content_of(path, data)


def test_a_version_is_parsed_once_and_its_parse_goes_with_it(office, model, monkeypatch, settings):
    parses, real = [], parsed.isolated
    monkeypatch.setattr(parsed, "isolated", lambda *arguments: parses.append(arguments[1]) or real(*arguments))
    file = office.upload("once.xlsx", workbook(One=[["name", "n"], [str(office.topic), 1]]))
    reads = [call("read_file", path="once.xlsx"), call("search_files", text="name")]
    results = office.has_lead_call(model, *reads, call("query_table", path="once.xlsx", sql="SELECT n FROM t"))
    assert [one["ok"] for one in results] == [True] * 3
    assert office.get("search?q=name")["results"]
    assert "name" in office.browser().get(f"/files/{file['id']}").text
    kept = settings.MEDIA_ROOT / "derived" / file["sha256"]
    assert (parses, kept.exists()) == (["once.xlsx"], True)
    office.delete(f"artifacts/{file['id']}")
    assert not kept.exists()
