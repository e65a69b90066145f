import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import PHONE, send, sign_in
from tests.support.model import call, checked, finish, write
from tests.support.rest import PASSWORD, eventually


def test_two_people_share_a_room_and_its_inbox_until_one_is_removed(page, new_page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    page.get_by_role("link", name="People").click()
    page.get_by_role("button", name="Create a link").click()
    link = page.locator(".secret").inner_text()
    page.goto(f"{server.url}/topics/{api.topic}")

    bo = new_page(**PHONE)
    bo.goto(link)
    bo.get_by_label("Username").fill("bo")
    bo.get_by_label("Password").fill(PASSWORD)
    bo.get_by_role("button", name="Create account and join").click()
    model.will("Lead", call("ask_user", question="Which year?", options=["2024", "2025"]), "Noted")
    bo.wait_for_url("**/topics/*")
    send(bo, "Hello from the train")
    expect(page.locator(".message").first).to_contain_text("Hello from the train")
    expect(page).to_have_title(re.compile(r"^\(1\) General"))
    assert model.requests[-1].task.endswith("bo: Hello from the train")

    page.get_by_role("link", name="Needs you").click()
    page.wait_for_url("**/inbox")
    page.get_by_role("button", name="2025").click()
    expect(bo.get_by_text("ada answered: 2025")).to_be_visible()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Needs you · Yaoyao")
    team = page.locator(f"#chat-{api.team['id']}")
    expect(team.get_by_label("Unread")).to_be_visible()
    team.click()
    expect(page.locator(".new-from-here")).to_be_visible()
    eventually(lambda: (topic := api.get("snapshot")["topics"][0])["read_through"] == topic["last_message"])

    bo.get_by_role("textbox", name="Message").fill("@ad")
    bo.get_by_role("option", name="ada").click()
    bo.get_by_role("button", name="Send").click()
    page.goto(f"{server.url}/people")
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(bo.get_by_text("You are no longer in the workspace of ada")).to_be_visible()
    expect(bo.get_by_text("You have no model yet")).to_be_visible()
    assert bo.goto(f"{server.url}/topics/{api.topic}").status == 404


@pytest.mark.whole_browser
def test_a_finished_goal_is_announced_and_the_app_installs_and_opens_offline(new_page, server, model):
    api, page = server.start().api, new_page(permissions=["notifications"])
    sign_in(page, server.url)
    page.goto(f"{server.url}/goals")
    page.evaluate("navigator.serviceWorker.ready.then(() => (document.hasFocus = () => false) && null)")
    model.will("Lead", [write("a.md", "The work"), finish()])
    api.deliver("A report", checked("a.md"))
    shown = "navigator.serviceWorker.ready.then((one) => one.getNotifications()).then((all) => all.map((n) => n.body))"
    assert eventually(lambda: page.evaluate(shown)) == [
        "Both requirements are met: 1 checked by the server, 1 confirmed by the reviewer."
    ]

    page.get_by_role("link", name="Needs you").click()
    page.wait_for_url("**/inbox")
    page.get_by_role("button", name="Mark as read").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    page.goto(f"{server.url}/goals")
    expect(page.get_by_role("link", name="A report")).to_contain_text("Completed")
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No goal matches")).to_be_visible()

    problems = page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {one["errorId"] for one in problems} <= {"in-incognito"}
    server.kill()
    page.reload()
    expect(page.get_by_role("heading", name="The server cannot be reached")).to_be_visible()


def test_changing_a_password_keeps_this_browser_signed_in(page, server):
    assert server.start().api.team
    sign_in(page, server.url)
    page.goto(f"{server.url}/account")

    def slowly(route):
        """The socket closes while the new session is still on its way."""
        response = route.fetch(max_redirects=0)
        page.wait_for_timeout(1500 if route.request.method == "POST" else 0)
        route.fulfill(response=response)

    page.route("**/account", slowly)
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("another long phrase")
    page.get_by_role("button", name="Change password").click()
    expect(page.get_by_text("Your password is changed")).to_be_visible()
    assert "/account" in page.url
