import threading

from playwright.sync_api import expect

from tests.browser.conftest import LAN_NAME, send, sign_in
from tests.support.model import REVIEWER, call, finish, ruling, write
from tests.support.rest import eventually
from tests.support.services import free_port
from yaoyao.demo.endpoint import Say

KEEP_SOCKETS = """
    window.sockets = [];
    window.WebSocket = class extends WebSocket {
        constructor(url) {
            super(window.isCut ? url.replace("after=", "after=refused") : url);
            sockets.push(this);
        }
    };
"""


def test_on_a_phone_over_plain_http_by_a_lan_name(page, server, model):
    server.port = free_port()
    server.variables["YAOYAO_PUBLIC_URL"] = url = f"http://{LAN_NAME}:{server.port}"
    api = server.start().api
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, url)
    assert page.evaluate("[isSecureContext, 'randomUUID' in crypto]") == [False, False]

    box = page.get_by_role("textbox", name="Message")
    box.fill("ni hao")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    hostile = f"<script>document.title='hit'</script> [go](javascript:alert(1)) ![]({url}/pixel.png) {'x' * 300}"
    model.will("Lead", Say(hostile, [call("ask_user", question="Which?", options=["This"])]), "Thanks")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.locator("[name=files]").set_input_files({"name": "数据.txt", "mimeType": "text/plain", "buffer": b"data"})
    expect(page.locator("#attachments")).to_contain_text("数据.txt")
    box.fill("你好")
    box.press("Enter")
    page.get_by_role("button", name="This").click()
    expect(page.locator(".message").last).to_contain_text("Thanks")

    assert [(one["text"], len(one["attachments"])) for one in api.messages() if one["author"]["kind"] == "person"] == [
        ("你好", 1)
    ]
    expect(page.locator("#conversation")).to_contain_text("<script>")
    assert page.locator("#conversation :is(script, img, [href^=javascript])").count() == 0
    assert not any("pixel" in address for address in requested)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="Delivery").click()
    expect(page.locator("#panel")).to_contain_text("数据.txt")
    expect(box).to_be_hidden()


def test_a_socket_that_drops_in_mid_reply_still_gives_the_whole_reply_once(page, server, model):
    gates = [threading.Event() for _ in range(3)]

    def chunks():
        for gate, words in zip(gates, ["一 one", " 二 two", " 三 three"], strict=True):
            yield words
            gate.wait(60)
        yield " end"

    api = server.start().api
    model.will("Lead", Say(chunks()))
    page.add_init_script(KEEP_SOCKETS)
    sign_in(page, server.url)
    send(page, "Count")
    expect(page.locator(".streaming")).to_have_text("一 one")

    page.evaluate("window.isCut = true; sockets.at(-1).close()")
    expect(page.locator("#offline")).to_be_visible()
    gates[0].set()
    eventually(lambda: "two" in api.replies()[0]["text"])
    page.evaluate("window.isCut = false")
    expect(page.locator("#offline")).to_be_hidden()
    gates[1].set()
    expect(page.locator(".streaming")).to_have_text("一 one 二 two 三 three")
    gates[2].set()
    expect(page.locator(".message .prose")).to_have_text(["Count", "一 one 二 two 三 three end"])
    assert page.evaluate("window.isCut") is False


def test_the_panel_stops_continues_confirms_and_keeps_a_draft_on_a_conflict(page, server, model):
    api = server.start().api
    api.patch(f"agents/{api.agents['Lead']}", can_manage_team=False)
    sign_in(page, server.url)
    model.will("Lead", model.hold("Thinking"), write("a.md", "Some words"))
    model.always(REVIEWER, ruling("cannot_tell"))
    send(page, "Write something", deliver=True)
    expect(page.locator("#composer-error")).to_contain_text("may not lead goals")
    page.get_by_role("button", name="Allow").click()
    expect(page.locator("#permission")).to_have_count(0)
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".streaming")).to_have_text("Thinking")

    page.locator("#stop-goal").click()
    expect(page.locator("#goal-status")).to_have_text("Stopped")
    page.locator("#continue").click()
    expect(page.locator("#goal-status")).to_have_text("Needs you")

    editor = page.locator("#editor")
    page.locator("#edit-criteria").click()
    editor.get_by_role("button", name="In your own words").click()
    added = editor.locator(".criterion").last
    added.get_by_label("In your own words").fill("My draft")
    added.get_by_text("Have the server check it").click()
    added.get_by_label("File", exact=True).fill("a.md")
    goal = api.all("goals")[0]
    api.ok("PUT", f"goals/{goal['id']}/criteria", {"expected_revision": 1, "criteria": ["From my phone"]})
    expect(page.locator("#panel")).to_contain_text("From my phone")
    editor.get_by_role("button", name="Save").click()
    expect(editor.get_by_role("alert")).to_contain_text("From my phone")
    expect(added.get_by_label("In your own words")).to_have_value("My draft")
    editor.get_by_role("button", name="Save").click()
    expect(editor).to_be_hidden()

    expect(page.locator(".findings li", has_text="My draft")).to_contain_text("The reviewer could not tell")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".standing")).to_contain_text("2 confirmed by a person")


def test_usual_checks_are_added_before_the_start_and_changes_are_requested_after_the_end(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    page.get_by_role("switch", name="Deliver").check()
    page.get_by_role("textbox", name="Message").fill("Write a memo")
    editor = page.locator("#editor")
    page.get_by_role("button", name="Criteria").click()
    editor.get_by_role("button", name="A word").click()
    editor.get_by_label("Avoids").fill("Acme")
    editor.get_by_role("button", name="A length").click()
    editor.get_by_label("Words, at most").fill("50")
    editor.get_by_role("button", name="Save").click()
    expect(page.locator("#criteria-count")).to_have_text("2")
    page.reload()
    page.get_by_role("button", name="Criteria").click()
    expect(editor.get_by_label("Avoids")).to_have_value("Acme")
    page.keyboard.press("Escape")

    model.will("Lead", [write("memo.md", "A memo"), finish()], [write("memo.md", "A memo, with a date"), finish()])
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.locator(".standing")).to_contain_text("All 3 requirements are met")
    page.get_by_role("button", name="Request changes").click()
    page.get_by_label("What should change?").fill("Give the date")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator(".standing")).to_contain_text("All 4 requirements are met")
    texts = [one["text"] for one in api.all("goals")[0]["criteria"]]
    assert texts == ["Every file: does not contain “Acme”", "A file: at most 50 words", "Write a memo", "Give the date"]
