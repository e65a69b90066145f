"""A click on a figure shows its source."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import DESKTOP, PHONE, send, sign_in
from tests.support.model import call, finish, write

SALES = b"region,amount\nNorth,1840300.25\nSouth,1412196.40\nWest,1182000\n"
NOTES = "Our buyer said: “We expect demand to recover by the spring.” We opened 34 shops.".encode()
MEMO = """## Results

The total was $4,434,496.65. The North made $1.8 million, and we opened 34 shops.

The buyer said: “We **expect** demand to recover by the spring.”
"""


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_figure_in_a_docx_a_pdf_and_a_slide_leads_to_its_source(new_page, server, model, device, tmp_path):
    api, page = server.start().api, new_page(**device)
    sign_in(page, server.url)
    total = call("query_table", path="sales.csv", sql="SELECT sum(amount) AS total FROM t")
    model.will("Lead", [total, *(write(f"memo.{suffix}", MEMO) for suffix in ("docx", "pdf", "pptx")), finish()])
    page.locator("#composer input[type=file]").first.set_input_files(
        [file("sales.csv", SALES), file("notes.md", NOTES)]
    )
    send(page, "Write it up", deliver=True)
    result, source = (
        page.locator(".message", has_text="9 figures traced, 3 quotations traced"),
        page.locator(".source:popover-open"),
    )

    for suffix, figure, shown in [
        ("docx", "$4,434,496.65", "SELECT sum(amount)"),
        ("pdf", "$1.8 million", "North"),
        ("pptx", "34", "We opened 34 shops."),
    ]:
        result.get_by_role("button", name=f"memo.{suffix}").click()
        expect(page.locator("#preview h2").first).to_have_text(f"memo.{suffix}")
        page.get_by_role("button", name=f"{figure}: Traced").click()
        expect(source).to_contain_text(shown)
        expect(source).to_be_in_viewport(ratio=1)
        expect(page.locator("#composer")).to_be_visible(visible=device is DESKTOP)
        page.keyboard.press("Escape")
        page.locator("label.claim").first.click()
        expect(source).to_contain_text("Our buyer said")
        source.get_by_role("button", name="Close").click()
        page.keyboard.press("Escape")
        expect(page.locator("#preview")).to_be_hidden()

    (goal,) = api.all("goals")
    ZipFile(BytesIO(api.download(f"goals/{goal['id']}/archive"))).extract("evidence.html", tmp_path)
    colleague = new_page(**device, java_script_enabled=False)
    colleague.goto((tmp_path / "evidence.html").as_uri())
    colleague.get_by_role("button", name="34: Traced").first.click()
    expect(colleague.locator(".source:popover-open")).to_contain_text("We opened 34 shops.")

    page.goto(f"{server.url}/check")
    page.get_by_label("The document").set_input_files(file("memo.md", MEMO.encode()))
    page.get_by_label("Its sources").set_input_files([file("sales.csv", SALES), file("notes.md", NOTES)])
    page.get_by_role("button", name="Check", exact=True).click()
    page.get_by_role("button", name="$4,434,496.65: Untraced").click()
    expect(source).to_contain_text("No source has it")
