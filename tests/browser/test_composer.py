from playwright.sync_api import expect

from tests.browser.conftest import LAN_NAME, send, sign_in
from tests.support.model import call, http_error
from tests.support.outside import serving
from tests.support.rest import eventually
from tests.support.services import free_port
from tests.support.tool_server import tool_server


def test_in_chinese_an_input_method_and_the_mention_picker_share_the_keys(new_page, server, model):
    api, page = server.start().api, new_page(locale="zh-CN", timezone_id="Asia/Shanghai")
    api.patch(f"agents/{api.agents['Researcher']}", name="研究员")
    sign_in(page, server.url)
    box, keys = page.locator("#composer textarea"), page.context.new_cdp_session(page)

    def compose(pinyin, word):
        keys.send("Input.imeSetComposition", {"text": pinyin, "selectionStart": 1, "selectionEnd": 1})
        keys.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
        keys.send("Input.insertText", {"text": word})

    box.focus()
    compose("qing", "请")
    page.keyboard.type("@")
    expect(page.get_by_role("option")).to_have_count(4)
    compose("yan", "研")
    expect(page.get_by_role("option")).to_have_count(1)
    expect(box).to_have_value("请@研")
    page.keyboard.press("Enter")
    compose("kankan", "看看")
    expect(box).to_have_value("请@研究员 看看")
    assert api.messages() == []

    model.will("研究员", "好的")
    page.keyboard.press("Enter")
    expect(page.locator(".message .prose")).to_have_text(["请@研究员 看看", "好的"])
    assert "that is Chinese" in model.requests[-1].instructions
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    assert "GMT+8" in page.locator(".message time").first.get_attribute("title")
    page.keyboard.type("ada@ex")
    expect(page.get_by_role("listbox")).to_be_hidden()


def test_a_draft_outlasts_switches_and_reloads_and_a_failed_send_is_not_doubled(page, server, model):
    server.port = free_port()
    server.variables["YAOYAO_PUBLIC_URL"] = url = f"http://{LAN_NAME}:{server.port}"
    api = server.start().api
    api.new_topic("Elsewhere")
    model.will("Lead", http_error(401), "A **first** answer")
    sign_in(page, f"{url}/topics/{api.topic}")
    send(page, "Hello")
    page.get_by_role("button", name="Try again").click()
    answer = page.locator(".message").filter(has_text="A first answer")
    box = page.get_by_role("textbox", name="Message")

    answer.get_by_role("button", name="Copy").click()
    box.press("Control+v")
    expect(box).to_have_value("A **first** answer")
    answer.get_by_role("button", name="Quote").click()
    box.fill("Why?")
    page.locator("[name=files]").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Notes"})
    expect(page.locator("#attachments [data-id]")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("link", name="Elsewhere").click()
    expect(box).to_have_value("")
    page.get_by_role("link", name="General").click()
    expect(page.locator("#quoting")).to_contain_text("Lead: A first answer")

    def lose_the_answer(route):
        route.fetch(url=route.request.url.replace(LAN_NAME, "127.0.0.1"), headers=route.request.all_headers())
        route.abort()

    page.route("**/messages", lose_the_answer, times=1)
    box.press("Enter")
    expect(page.locator("#composer-error")).to_contain_text("Nothing was lost")
    assert len(api.messages(text="Why?")) == 1
    page.reload()
    expect(box).to_have_value("Why?")
    box.press("Enter")
    expect(box).to_have_value("")
    (sent,) = api.messages(text="Why?")
    assert ([one["path"] for one in sent["attachments"]], sent["quote"]) == (["a.txt"], api.replies()[1]["id"])


def test_what_is_sent_before_the_scripts_have_loaded_is_kept(page, server, model):
    api = server.start().api
    model.will("Lead", call("ask_user", question="How long?"))
    api.say("Write a report")
    sign_in(page, server.url)
    expect(page.get_by_label("Your answer")).to_be_visible()
    page.route("**/*.js", lambda route: route.abort())
    page.reload()
    page.get_by_role("textbox", name="Message").fill("Private")
    page.get_by_role("button", name="Send").click(force=True)
    page.get_by_label("Your answer").fill("Short")
    page.get_by_role("button", name="Answer").click()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Private")
    assert "?" not in page.url


def test_a_removed_attachment_is_never_shared_and_an_empty_tab_erases_no_draft(page, server):
    api = server.start().api
    sign_in(page, server.url)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("button", name="Send")).to_be_enabled()
    for name in ("salaries.txt", "notes.txt"):
        page.locator("[name=files]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": name.encode()})
    expect(page.locator("#attachments [data-id]")).to_have_count(2)
    page.locator("#attachments li", has_text="salaries.txt").get_by_role("button").click()
    page.get_by_role("textbox", name="Message").fill("Half a thought")
    other.get_by_role("switch", name="Deliver").check()
    page.reload()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Half a thought")
    assert api.files() == []
    page.get_by_role("button", name="Send").click()
    page.locator(".message").get_by_role("button", name="notes.txt").click()
    assert api.files() == [("notes.txt", 1)]

    eventually(lambda: api.turns()[-1]["state"] == "done")
    page.get_by_role("button", name="Delete for good").click()
    page.locator("#confirmation").get_by_role("button", name="Delete for good").click()
    expect(page.locator(".file")).to_have_count(0)
    assert api.files() == []


def test_what_destroys_asks_first(page, server, tmp_path):
    api = server.start().api
    api.post("tokens", name="Phone")
    sign_in(page, server.url)
    profile = api.all("profiles")[0]["id"]
    with serving(lambda url: tool_server(tmp_path / "calls").streamable_http_app()) as url:
        shop = api.post(f"profiles/{profile}/tool-servers", name="shop", url=f"{url}/mcp")
    before = api.get("snapshot")["last_event"]
    page.get_by_label("Topic menu").click()
    for path, button, loss in [
        (None, "Archive topic", "work under way"),
        (f"teams/{api.team['id']}/settings", "Archive", "work under way"),
        (f"models/{profile}", "Remove", "with its keys"),
        (f"models/{profile}/tool-servers/{shop['id']}", "Remove", "saved secrets"),
        ("account", "Revoke", "loses access"),
    ]:
        if path:
            page.goto(f"{server.url}/{path}")
        page.get_by_role("button", name=button, exact=True).first.click()
        expect(page.locator("#confirmation")).to_contain_text(loss)
        page.keyboard.press("Escape")
    assert api.all(f"events?after={before}") == []
    page.get_by_role("button", name="Revoke").first.click()
    page.locator("#confirmation").get_by_role("button", name="Revoke").click()
    expect(page.locator("#tokens")).not_to_contain_text("Phone")
