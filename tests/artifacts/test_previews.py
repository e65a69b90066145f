from django.core.files.storage import default_storage

from artifacts.storage import name_of
from artifacts.tables import reading
from tests.support.documents import pdf, picture, word, workbook

SCRIPT = "<script>alert(1)</script>"


def test_each_kind_of_file_has_a_preview_in_which_its_text_stays_text(office):
    files = {
        "a.md": (f"# Title\n{SCRIPT}", "<h1>Title</h1>"),
        "a.docx": (word(("Title", "Heading 1"), SCRIPT), "<h1>Title</h1>"),
        "a.py": (f"def f(): '{SCRIPT}'", '<span class="k">def</span>'),
        "a.csv": (f"姓名;金额\n{SCRIPT};1\n".encode("gbk"), "<th>金额</th>"),
        "a.xlsx": (workbook(One=[["n"], [SCRIPT]], Two=[["m"], [2]]), "<h3>Two</h3>"),
        "a.patch": (f"--- a\n+++ b\n@@ -1 +1 @@\n-old\n+{SCRIPT}\n", '<span class="removed">-old</span>'),
        "a.png": (picture(), "<img "),
        "a.svg": (f"<svg>{SCRIPT}</svg>", "<img "),
        "a.pdf": (pdf("Text"), "<iframe src"),
        "a.html": (SCRIPT, "<iframe sandbox "),
        "broken.docx": (b"PK broken", "does not open as Word"),
    }
    browser = office.browser()
    for name, (content, expected) in files.items():
        shown = browser.get(f"/files/{office.upload(name, content)['id']}").text
        assert expected in shown, name
        assert "<script" not in shown, name


def test_a_page_is_served_only_without_an_origin_and_only_to_its_readers(office, outsider):
    for name in ("a.html", "a.svg"):
        address = f"/files/{office.upload(name, SCRIPT)['id']}/embedded"
        assert office.browser().get(address)["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
        assert outsider.browser().get(address).status_code == 404
    assert office.browser().get(f"/files/{office.upload('a.js', 'alert(1)')['id']}/embedded").status_code == 404


def test_two_versions_are_compared_by_their_text(office):
    office.upload("a.docx", word("Same", "Old"))
    shown = office.browser().get(f"/files/{office.upload('a.docx', word('Same', 'New'))['id']}?view=changes").text
    assert '<span class="removed">-Old</span><span class="added">+New</span>' in shown
    assert "From version 1 to version 2" in shown


def test_a_large_table_is_parsed_in_a_child_process(office, monkeypatch):
    file = office.upload("a.csv", "name;amount\n" + "Ada;1\n" * 200_000)
    monkeypatch.setattr(reading, "sheet_in", None)
    assert "<th>amount</th>" in office.browser().get(f"/files/{file['id']}").text


def test_a_pdf_that_is_missing_from_the_storage_is_named(office):
    file = office.upload("lost.pdf", pdf("Soon lost"))
    default_storage.delete(name_of(file["sha256"]))
    response = office.browser().get(f"/files/{file['id']}/embedded")
    assert (response.status_code, "lost.pdf is missing" in response.text) == (404, True)
