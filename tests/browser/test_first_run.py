import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import send
from tests.support.model import assign, checked, finish, http_error, write
from tests.support.rest import PASSWORD

pytestmark = pytest.mark.installed

REPORT = "# Costs\n\nHeat pumps are cheap to run."


def test_from_the_set_up_link_to_a_verified_file(page, new_server, model):
    server = new_server
    server.variables = {}
    page.goto(server.start().link("setup"))
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()

    model.always("probe", http_error(401, "Incorrect API key"))
    page.get_by_label("OpenAI-compatible URL").check()
    page.get_by_label("Model", exact=True).fill("scripted")
    page.get_by_label("API key").fill("wrong")
    page.get_by_label("Base URL").fill(model.url)
    page.get_by_role("button", name="Test and save").click()
    expect(page.locator("[data-field=api_key]")).to_contain_text("was refused")
    del model.habits["probe"]
    page.get_by_label("API key").fill("right")
    page.get_by_role("button", name="Test and save").click()
    page.get_by_role("button", name="Create the starter team").click()

    report = checked("report.md", headings=["Costs"])
    model.will(
        "Lead",
        [assign("Researcher", "Notes", checked("notes.md")), assign("Writer", "Report", report, after=["Notes"])],
    )
    model.will("Lead", "Assigned", finish(deliverables=["report.md"]))
    model.will("Researcher", write("notes.md", "Cheap to run"), model.hold("My notes are ", "**ready**."))
    model.will("Writer", write("report.md", "Done, I wrote report.md"), "Done", write("report.md", REPORT), "Mended")
    send(page, "Write a report on heat pumps", deliver=True)

    reply = page.locator(".message", has_text="My notes are")
    expect(reply.locator(".streaming")).to_have_text("My notes are")
    page.reload()
    expect(reply.locator(".streaming")).to_have_text("My notes are")
    page.locator("#assignments > summary").click()
    page.get_by_role("textbox", name="Message").fill("A draft")
    model.release.set()

    expect(page.locator("#goal-status")).to_have_text("Completed")
    expect(reply.locator(".prose")).to_have_text("My notes are ready.")
    expect(page.locator(".is-sent_back")).to_contain_text("lacks the headings “Costs”")
    expect(page.locator("#goal-progress")).to_have_text("2 of 2 assignments accepted")
    expect(page.locator("#assignments")).to_have_attribute("open", "")
    expect(page.get_by_role("textbox", name="Message")).to_be_focused()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("A draft")

    page.locator("#deliverables .file button").click()
    expect(page.locator("#preview h1")).to_have_text("Costs")
    page.locator("#preview").get_by_role("button", name="Version 1").click()
    expect(page.locator("#preview")).to_contain_text("Done, I wrote report.md")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.locator("#deliverables").get_by_role("link", name="Download report.md").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("report.md", REPORT)


def test_the_demo_has_a_check_and_the_tracer_send_work_back_and_then_delivers(new_page, new_server):
    server, page = new_server, new_page(locale="zh-CN")
    server.variables = {}
    page.goto(server.start("demo").link("demo"))
    expect(page.locator(".banner").first).to_contain_text("脚本")
    expect(page.locator(".is-sent_back").first).to_contain_text("缺少 notes.md")
    expect(page.locator(".is-sent_back").last).to_contain_text(re.compile("最接近.*4,434,496.65"))
    expect(page.locator("#goal-status")).to_have_text("已完成")
    expect(page.locator("#deliverables")).to_contain_text("memo.docx")
    expect(page.locator(".standing")).to_contain_text("7 个数字已溯源")
    assert server.kill(signal.SIGINT) == 0
    assert not server.folder.exists()
