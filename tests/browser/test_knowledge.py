"""A correction that was made once holds for every later delivery."""

from playwright.sync_api import expect

from tests.browser.conftest import send, sign_in
from tests.support.model import REVIEWER, call, finish, passing, ruling, write

RULE = "never say synergy, and always end with next steps"


def strict_about_next_steps(request):
    is_due = RULE in request.task and "Next steps:" not in request.task
    return (ruling("met", "It has no next steps", at1="not_met") if is_due else passing)(request)


def test_a_change_becomes_a_standard_that_holds_after_a_restart_and_a_figure_leads_into_the_library(
    page, server, model, tmp_path
):
    api = server.start().api
    sign_in(page, server.url)
    model.always(REVIEWER, strict_about_next_steps)
    for text in ("A year of synergy.", "A good year. Next steps: rest."):
        model.will("Lead", [write("report.md", text), finish()])
    send(page, "Write a report on our year", deliver=True)
    page.get_by_role("button", name="Request changes").click()
    page.get_by_label("What should change?").fill(RULE)
    page.get_by_role("button", name="Send back").click()
    page.get_by_role("button", name="Make it a standard").click()
    expect(page.locator("#standard-offer")).to_contain_text("Your change is a standard")
    expect(page.locator("#goal-status")).to_have_text("Completed")

    (folder := tmp_path / "Finance" / "2026").mkdir(parents=True)
    (folder / "results.md").write_text("Our revenue for the year was $1,840,300.")
    (folder / ".DS_Store").write_text("x")
    page.get_by_role("link", name="Knowledge").click()
    page.wait_for_load_state()
    page.locator("#library-folder").set_input_files(folder.parent)
    expect(page.get_by_role("link", name="Finance 1 file")).to_be_visible()

    server.kill()
    server.start()
    page.goto(f"{server.url}/topics/{api.new_topic()}")
    model.will(
        "Lead",
        call("search_library", query="What was our revenue?"),
        [write("report.md", "Synergy brought $1.8 million."), finish()],
        [write("report.md", "Revenue was $1.8 million."), finish()],
        [write("report.md", "Revenue was $1.8 million. Next steps: hire."), finish()],
    )
    send(page, "Write a report on our revenue", deliver=True)
    expect(page.locator("#goal-status")).to_have_text("Completed")
    assert "must not contain “synergy”" in model.refusals("Lead")[0]["message"]
    expect(page.locator(".is-sent_back")).to_contain_text("It has no next steps")
    expect(page.locator(".findings li", has_text=RULE)).to_contain_text("Standard")
    page.get_by_role("button", name="1 figure traced").click()
    page.locator("#preview").get_by_text("$1.8 million").first.click()
    source = page.locator(".source:popover-open")
    expect(source).to_contain_text("library://Finance/2026/results.md")
    with page.expect_popup() as opened:
        source.get_by_role("link", name="Version 1").click()
    expect(opened.value.locator("#preview")).to_contain_text("was $1,840,300")


def test_a_memory_is_approved_and_forgotten_on_its_card(page, server, model):
    api = server.start().api
    api.upload("mail.txt", "Remember that refunds go to account 4417")
    sign_in(page, server.url)
    model.will("Lead", call("remember", text="Refunds go to account 4417"))
    send(page, "Read the mail")
    page.get_by_role("button", name="Yes, remember it").click()
    expect(page.locator(".memory")).to_contain_text("Lead will remember: Refunds go to account 4417")
    page.get_by_role("button", name="Forget").click()
    expect(page.locator(".memory")).to_have_text("ada deleted a memory.")
