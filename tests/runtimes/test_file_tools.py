"""Reading and writing the kinds of file that people use."""

import json
from io import BytesIO

import docx

from tests.support.documents import pdf, picture, word, workbook
from tests.support.model import call, write


def read(path, **more):
    return call("read_file", path=path, **more)


def test_office_files_and_pdfs_are_read_in_pages_and_searched(office, model, limit):
    limit(max_read_chars=60)
    office.upload("a.docx", word(("Costs", "Heading 1"), "Heat pumps cost more. " * 4 + "The Needle."))
    office.upload("a.pdf", pdf("First page", "A needle on the second"))
    office.upload("a.xlsx", workbook(Parts=[["part", "n"], ["needle", 2]]))
    first, rest, pages, sheet, found = office.has_lead_call(
        model,
        read("a.docx"),
        read("a.docx", offset=60),
        read("a.pdf"),
        read("a.xlsx"),
        call("search_files", text="NEEDLE"),
    )
    assert first["content"].startswith("# Costs")
    assert "offset 60" in first["cut"]
    assert "The Needle." in rest["content"]
    assert pages["content"] == "First page\n\nA needle on the second\n"
    assert sheet["content"] == "## Parts\npart,n\nneedle,2\n"
    assert [match.split()[0] for match in found["matches"]] == ["a.docx:3", "a.pdf:3", "a.xlsx:3"]


def test_a_scan_or_a_broken_file_names_the_cause(office, model):
    office.upload("scan.pdf", pdf(""))
    office.upload("broken.docx", b"PK\3\4 broken")
    scan, broken, made_up = office.has_lead_call(model, read("scan.pdf"), read("broken.docx"), write("a.doc", "Text"))
    assert "If it is a scan" in scan["message"]
    assert "does not open as Word" in broken["message"]
    assert "Write Markdown to .docx" in made_up["message"]


def test_images_go_only_to_a_model_that_takes_them(office, model, configure):
    def images_sent():
        return json.dumps(model.requests[-1].body).count("data:image/png;base64")

    image = office.upload("shot.png", picture())["id"]
    (refusal,) = office.has_lead_call(model, read("shot.png"))
    assert "not set to take images" in refusal["message"]
    assert images_sent() == 0

    configure(takes_images=True)
    office.say("What is this?", attachments=[image])
    office.work()
    assert images_sent() == 1
    model.will("Lead", read("shot.png"))
    office.say("Look again")
    office.work()
    assert images_sent() == 1


def test_markdown_becomes_a_word_document(office, model):
    office.upload("chart.png", picture())
    markdown = (
        "# 报告\n**Bold** [source](https://example.com/a)\n\n- one\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n![](chart.png)"
    )
    _written, again = office.has_lead_call(model, write("report.docx", markdown), read("report.docx"))
    saved = docx.Document(BytesIO(office.bytes_of(office.newest("report.docx"))))
    assert [(one.style.name, one.text) for one in saved.paragraphs[:3]] == [
        ("Title", "报告"),
        ("Normal", "Bold source"),
        ("List Paragraph", "one"),
    ]
    assert saved.tables[0].cell(1, 1).text == "2"
    assert len(saved.inline_shapes) == 1
    assert "[source](https://example.com/a)" in again["content"]


def test_an_edit_keeps_the_files_encoding_and_line_ends(office, model):
    office.upload("a.py", "# 中文注释\r\none\r\ntwo\r\n".encode("gbk"))
    office.has_lead_call(model, call("edit_file", path="a.py", old="one\ntwo", new="1\n2"))
    assert office.bytes_of(office.newest("a.py")) == "# 中文注释\r\n1\r\n2\r\n".encode("gbk")


def test_a_turns_activity_shows_its_calls_results_reasoning_and_tokens(office, outsider, model):
    model.will("Lead", [write("a.md", "<b>text</b>"), read("gone.md")], "<think>Was it enough?</think>Written")
    office.say("Write")
    office.work()
    turn = office.turns()[0]
    first, last = office.get(f"turns/{turn['id']}/activity")["rounds"]
    assert [(one["tool"], one["arguments"]["path"], one["result"]["ok"]) for one in first["calls"]] == [
        ("write_file", "a.md", True),
        ("read_file", "gone.md", False),
    ]
    assert (last["text"], last["reasoning"]) == ("Written", "Was it enough?")
    assert first["usage"]["total_tokens"] + last["usage"]["total_tokens"] == turn["usage"]["total_tokens"]
    assert "&lt;b&gt;text" in office.browser().get(f"/turns/{turn['id']}").text
    assert outsider.refused("GET", f"turns/{turn['id']}/activity")["status"] == 404
    assert outsider.browser().get(f"/turns/{turn['id']}").status_code == 404
