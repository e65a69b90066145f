from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import PHONE, sign_in
from tests.support.model import assign, call, checked, finish, write
from tests.support.rest import PASSWORD

LONG_WORD = "W" * 10_000
RIGHT_TO_LEFT = "مريم \u202eالباحثة"
OVERFLOWING = """[...document.querySelectorAll("html, .scroll, .bar, .chats")]
    .filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.className || one.tagName)"""


def faults(page):
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    serious = [one for one in found if one["impact"] in {"serious", "critical"}]
    return [(one["id"], one["nodes"][0]["html"][:150]) for one in serious] + page.evaluate(OVERFLOWING)


def tab_to(page, locator, key="Tab"):
    expect(locator).to_be_visible()
    for _press in range(80):
        if locator.evaluate("(one) => one === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"The keyboard never reaches {locator}")


def test_a_goal_is_run_by_keyboard_alone(page, server, model):
    assert server.start().api.team
    model.will("Lead", call("ask_user", question="How long?"), write("a.md", "The report"), finish())
    page.goto(server.url)
    expect(page.get_by_label("Username")).to_be_focused()
    page.keyboard.type("ada")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    expect(page.get_by_role("textbox", name="Message")).to_be_focused()
    page.keyboard.type("Write a report")
    for role, name in [("switch", "Deliver"), ("checkbox", "I sign off"), ("button", "Send")]:
        tab_to(page, page.get_by_role(role, name=name))
        page.keyboard.press("Space")
    tab_to(page, page.get_by_label("Your answer"), "Shift+Tab")
    page.keyboard.type("Short\n")
    tab_to(page, page.get_by_role("button", name="Approve"))
    page.keyboard.press("Enter")
    expect(page.locator("#goal-status")).to_have_text("Completed")
    tab_to(page, page.locator("#deliverables").get_by_label("Download a.md"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.path().read_text() == "The report"


def test_no_page_has_a_serious_fault_or_is_broken_by_odd_text(new_page, server, model):
    api = server.start().api
    api.patch(f"agents/{api.agents['Researcher']}", name=RIGHT_TO_LEFT, instructions=LONG_WORD)
    api.patch(f"topics/{api.topic}", title=LONG_WORD[:120])
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned", finish(result=LONG_WORD))
    model.will("Writer", write("a.md", LONG_WORD))
    api.deliver(LONG_WORD, checked("a.md"))
    assert api.outcome()["status"] == "completed"
    model.will(RIGHT_TO_LEFT, call("ask_user", question=LONG_WORD, options=[LONG_WORD[:120]]))
    api.say(f"@{RIGHT_TO_LEFT} {LONG_WORD}")
    paths = [f"/topics/{api.topic}", "/inbox", "/goals", "/search?q=WWW", "/agents", "/people", "/account", "/models"]
    paths += [
        "/teams/new",
        "/models/new",
        "/usage",
        f"/teams/{api.team['id']}/settings",
        f"/agents/{api.agents['Lead']}",
    ]
    for kind in ("standards", "memories"):
        paths += [f"/{kind}", f"/{kind}/{api.post(kind, text=LONG_WORD[:400], team=api.team['id'])['id']}"]
    api.add_to_library(f"{LONG_WORD[:100]}.txt", LONG_WORD)
    paths += ["/library", "/instructions", "/skills", "/skills/new"]
    routine = api.post("routines", name=LONG_WORD[:100], team=api.team["id"], request=LONG_WORD, cron="0 9 * * 1")["id"]
    paths += ["/routines", f"/routines/{routine}", f"/routines/{routine}/edit", "/notifications", "/webhooks"]
    paths += ["/routines/new", "/standards/new", "/agents/new", "/teams/from-requirements", "/patterns", "/templates"]
    profile = f"/models/{api.all('profiles')[0]['id']}"
    paths += ["/check", profile, f"{profile}/tool-servers/new", "/models/new/program", "/models/new/remote", "/offline"]
    invitation = api.post("invitations")["link"]

    for options in ({}, {**PHONE, "color_scheme": "dark"}):
        page = new_page(**options)
        page.goto(invitation)
        found = {"/join": faults(page)}
        page.goto(server.url)
        found["/login"] = faults(page)
        sign_in(page, server.url)
        for path in paths:
            assert "default-src 'self'" in page.goto(server.url + path).headers["content-security-policy"]
            found[path] = faults(page)
        assert {path: some for path, some in found.items() if some} == {}


def test_no_kind_of_admin_page_has_a_serious_fault(page, server, model):
    api = server.start().api
    model.will("Lead", [write("a.md", "The report"), finish()])
    api.deliver()
    goal, profile = api.outcome()["id"], api.all("profiles")[0]["id"]
    sign_in(page, server.url)
    found = {}
    for path in ["", "goals/goal/", f"goals/goal/{goal}/change/", f"agents/profile/{profile}/change/"]:
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.goto(f"{server.url}/admin/{path}").ok
            found[path, scheme] = faults(page)
    assert {place: some for place, some in found.items() if some} == {}
