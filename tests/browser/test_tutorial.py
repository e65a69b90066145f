"""Follows docs/tutorial.md. With UPDATE_SNAPSHOTS=1, it takes that page's pictures again."""

import os
from pathlib import Path
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.model import call, finish, write
from tests.support.rest import PASSWORD

IMAGES = Path(__file__).parents[2] / "docs/images"
TOTAL = call("query_table", path="sales.csv", sql="SELECT sum(Revenue) AS total FROM t")
MEMO = "# Sales\n\nRevenue came to {}.\n\nThe West is falling, from 198,400 in Q1 to 176,820 in Q2."
RIGHT = MEMO.format("1,912,845")


def photograph(page, name):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        page.wait_for_timeout(600)
        page.screenshot(path=IMAGES / f"tutorial-{name}.png")


def test_the_tutorial_leads_to_a_reviewed_and_traced_memo(page, new_server, model):
    def press(name):
        page.get_by_role("button", name=name).click()

    new_server.variables = {}
    page.goto(new_server.start().link("setup"))
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    press("Create account")
    expect(page.get_by_label("API key")).to_be_visible()
    photograph(page, "model")
    page.get_by_label("OpenAI-compatible URL").check()
    page.get_by_label("Model", exact=True).fill("scripted")
    page.get_by_label("Base URL").fill(model.url)
    press("Test and save")
    press("Create the starter team")
    expect(page.locator(".examples button")).to_have_count(3)
    photograph(page, "examples")

    model.will(
        "Lead",
        [TOTAL, write("memo.docx", MEMO.format("3,825,690")), finish(result="The memo is ready.")],
        [write("memo.docx", RIGHT), finish(result="I had counted the subtotals twice. The memo is corrected.")],
        [write("memo.docx", f"{RIGHT}\n\n# Next steps\n\nVisit the West."), finish()],
    )
    press("A memo from a spreadsheet")
    expect(page.locator("#goal-status")).to_have_text("Completed")
    expect(page.get_by_text("The server sent the work back")).to_contain_text("3,825,690")
    expect(page.locator(".kind-result h3")).to_contain_text("confirmed by the reviewer. 3 figures traced")
    expect(page.locator(".panel .note")).to_contain_text("North Subtotal")
    photograph(page, "verdict")

    page.locator(".kind-result").get_by_role("button", name="memo.docx").click()
    press("1,912,845: Traced")
    expect(page.get_by_text("The server ran this query on sales.csv")).to_be_visible()
    photograph(page, "trace")
    page.reload()

    press("Request changes")
    page.get_by_label("What should change?").fill("Always end with next steps")
    press("Send back")
    press("Make it a standard")
    expect(page.locator("#standard-offer")).to_contain_text("Your change is a standard")
    expect(page.locator("#goal-status")).to_have_text("Completed")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all, with the evidence").click()
    assert sorted(ZipFile(download.value.path()).namelist()) == ["evidence.html", "manifest.json", "memo.docx"]
    expect(page.get_by_role("link", name="Repeat this")).to_be_visible()
