import pytest
from playwright.sync_api import expect

from tests.browser.conftest import sign_in
from tests.support.history import fill


@pytest.mark.sqlite
def test_scroll_back_search_jump_and_tidy_a_topic_away(page, server):
    api = server.start().api
    fill(server, api.topic, 400, {100: "我们先看热泵的效率"})
    api.upload("a.md", "空气源热泵".encode())
    sign_in(page, server.url)
    messages = page.locator(".message")
    expect(messages).to_have_count(60)
    page.locator("#scroller").evaluate("(one) => (one.scrollTop = 0)")
    expect(messages).to_have_count(120)
    expect(page.locator("[data-number='341']")).to_be_in_viewport()

    page.keyboard.press("Control+k")
    page.keyboard.type("热泵")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["热泵"] * 2)
    page.get_by_role("link", name="a.md").click()
    expect(page.get_by_role("dialog")).to_contain_text("空气源热泵")
    page.go_back()
    page.get_by_role("link", name="我们先看").click()
    expect(page.locator(".hit")).to_be_in_viewport()
    page.wait_for_load_state()
    page.locator(".later").scroll_into_view_if_needed()
    expect(page.locator("[data-number='190']")).to_be_attached()
    page.get_by_role("button", name="Latest messages").click()
    expect(page.locator("[data-number='400']")).to_be_in_viewport()

    def choose(name, role="button"):
        page.wait_for_load_state()
        page.get_by_label("Topic menu").click()
        page.locator("#topic-menu").get_by_role(role, name=name).click()

    choose("Rename topic")
    page.get_by_label("Title").fill("Pumps")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Pumps")
    with page.expect_download() as download:
        choose("Export", "link")
    assert (download.value.suggested_filename, "> 我们先看热泵" in download.value.path().read_text()) == (
        "Pumps.md",
        True,
    )
    choose("Archive topic")
    page.get_by_role("dialog").get_by_role("button", name="Archive topic").click()
    expect(page.get_by_text("This topic is archived")).to_be_visible()
    choose("Delete topic")
    page.get_by_role("dialog").get_by_role("button", name="Delete topic").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("General")
    assert api.all("search?q=热泵") == []
