"""What people expect of a chat."""

import gzip
import re

from playwright.sync_api import expect

from tests.browser.conftest import PHONE, send, sign_in
from tests.support.documents import picture
from tests.support.model import call, checked, finish, meanwhile, write
from tests.support.rest import PASSWORD, eventually
from tests.support.server import Remote


def colleague_of(server, name="eve"):
    token = server.api.invite(name)
    workspace = server.api.get("me")["workspaces"][0]["id"]
    colleague = Remote(server.url, token)
    colleague.own_topic, colleague.topic = colleague.topic, server.api.topic
    colleague.client.headers["X-Workspace"] = workspace
    return colleague


def test_a_reply_is_rendered_while_it_streams_and_shows_what_people_typed(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    begun = "## Plan\n\n**注意：**请先备份。\n\n| a | b |\n|---|---|\n| one<br>two | <i>3</i> |\n\n"
    begun += "a | b\n| - " + "|   " * 40 + "| is no table\n\n"
    begun += "- first\n  - inner\n\n```python\ndef f"
    model.will("Lead", model.hold(begun, "(): pass\n```\n\n- [x] Done, @ada\n\n$E=mc^2$"))
    typed = r"2*3*4 in __init__.py at \\srv\C$\_new\(old)\*.txt"
    send(page, typed)
    expect(page.locator(".message .prose").first).to_have_text(typed)
    for reply in (page.locator(".streaming"), page.locator(".prose:has(math)")):
        expect(reply.locator("h2, strong, li li")).to_have_text(["Plan", "注意：", "inner"])
        expect(reply.locator("td br")).to_have_count(1)
        expect(reply.locator("td").last).to_have_text("<i>3</i>")
        expect(reply.locator("pre")).to_contain_text("def f")
        model.release.set()
    expect(reply.locator(".k, .mention.is-mine")).to_have_text(["def", "pass", "@ada"])
    expect(reply.get_by_role("checkbox")).to_be_checked()
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy the code").click()
    assert page.evaluate("navigator.clipboard.readText()") == "def f(): pass"

    api.say("Look", attachments=[api.upload("chart.png", picture())["id"]])
    expect(page.locator(".message img")).to_have_js_property("naturalWidth", 40)


def test_people_edit_delete_quote_and_are_warned_of_a_wrong_name(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    eve, field = colleague_of(server), page.get_by_role("textbox", name="Message")
    expect(page.locator("#people-here")).to_have_text("ada, eve")
    field.press_sequentially("@ev")
    expect(page.get_by_role("option")).to_contain_text("eve")
    field.fill("@Wrter please")
    expect(page.locator("#mention-hint")).to_have_text("No one here is called @Wrter. Did you mean @Writer?")

    for text in ("@eve a tpyo", "@eve a mistake"):
        send(page, text)
        expect(page.locator(".message").last).to_contain_text(text)
    expect(page.locator("#mention-hint")).to_be_hidden()
    expect(page.locator(".message[data-day=today], .message.continued")).to_have_count(2)
    assert [one["text"] for one in eve.all("inbox")] == ["@eve a mistake", "@eve a tpyo"]
    page.get_by_role("button", name="Quote").first.focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("This message was deleted.")).to_be_visible()
    expect(field).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.get_by_role("textbox", name="Edit the message").fill("@eve a typo")
    page.keyboard.press("Enter")
    expect(page.locator(".message")).to_contain_text([re.compile(r"a typo\s+Edited"), "This message was deleted."])

    model.will("Lead", "- @Writer: drafts\n- @Researcher: checks\n\nIs that fine, @eve?")
    send(page, "Who does what?")
    eventually(lambda: any("Is that fine" in one["text"] for one in eve.all("inbox")))
    model.will("Writer", "A long draft", "Shorter")
    eve.say("@Writer draft it")
    for quoted, text in [("A long draft", "make this shorter"), ("draft it", "thanks")]:
        (message := page.locator(".message", has_text=quoted).first).hover()
        message.get_by_role("button", name="Quote").click()
        send(page, text)
        expect(field).to_be_empty()
    expect(page.locator(".message .prose", has_text=re.compile("^Shorter"))).to_be_visible()
    assert eve.all("inbox")[0]["text"] == "thanks"
    assert [turn["agent"] for turn in api.turns()] == [api.agents[name] for name in ("Lead", "Writer", "Writer")]
    eve.delete(f"messages/{next(one['id'] for one in eve.messages() if 'draft it' in one['text'])}")
    expect(page.locator(".message blockquote").last).to_have_text("eve: This message was deleted.")


def test_a_topic_starts_by_typing_the_palette_finds_it_and_a_search_lands_on_the_word(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    expect(page.locator(".panel")).to_be_hidden()
    page.get_by_role("button", name="New topic").click()
    expect(page.locator("h1")).to_have_text("New topic")
    model.will("Lead", model.hold(), "Here I am")
    send(page, "Plan the summer party. We are twenty.")
    expect(page.locator("h1")).to_have_text("Plan the summer party")
    eventually(lambda: model.asked("Lead"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".message").last).to_contain_text("Stopped")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".message").last).to_contain_text("Here I am")

    api.upload("log.txt", b"A line\n" * 400 + b"the walrus\n" + b"A line\n" * 400)
    api.upload("rows.csv", b"name,n\n" + b"row,1\n" * 400 + b"narwhal,2\n" + b"row,1\n" * 400)
    api.say("An okapi\n\n" + "More words.\n\n" * 200)
    for word in ("walrus", "narwhal", "okapi"):
        page.goto(f"{server.url}/search?q={word}")
        page.locator(".links a").first.click()
        expect(page.locator("mark#found")).to_have_text(word)
        expect(page.locator("mark#found")).to_be_in_viewport()
    for words, heading in [("summer", "Plan the summer party"), ("routines", "Routines"), ("log.t", "General")]:
        page.wait_for_load_state()
        page.keyboard.press("Control+k")
        page.keyboard.type(words)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(heading)
    expect(page.locator("#preview h2")).to_have_text("log.txt")


def test_a_goal_shows_its_action_its_changes_and_its_earlier_deliveries_in_each_readers_language(
    new_page, server, model
):
    api, page = server.start().api, new_page()
    sign_in(page, server.url)
    sections = "# Decision\n\n{}\n\n# Next steps\n\nSign."
    model.will("Lead", [write("summary.md", sections.format("Move.")), finish()])
    page.get_by_role("button", name="A short summary of a meeting").click()
    expect(page.locator("#goal-status")).to_have_text("Completed")
    expect(page.locator(".new-from-here")).to_have_count(0)
    api.topic = page.url.rpartition("/")[2]

    again = meanwhile(lambda: model.release.wait(60), [write("summary.md", sections.format("We move.")), finish()])
    model.will("Lead", call("read_file", path="summary.md"), again)
    api.deliver("Use whole sentences", checked("summary.md", contains=["We"]))
    expect(page.locator(".activity")).to_contain_text("Reading summary.md")
    expect(page.locator(".kind-criteria").last.locator("li")).to_have_text([re.compile("^Added: ")] * 2)
    model.release.set()
    page.get_by_text("Earlier deliveries").click()
    expect(page.locator(".earlier-delivery")).to_contain_text("Summarise meeting.md")
    expect(page.locator(".note:visible")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Zip").click()
    assert b"summary.md" in download.value.path().read_bytes()
    page.get_by_role("button", name="Widen").click()
    assert page.locator(".panel").bounding_box()["width"] > 600

    chinese = new_page(locale="zh-CN")
    sign_in(chinese, server.url)
    for part in chinese.locator(".kind-result h3, .kind-criteria p, .standing > p, .note").all_inner_texts():
        assert not re.search("[A-Za-z]{4}", part), part


def test_on_a_phone_a_colleague_lands_in_the_shared_workspace_and_can_hit_every_button(new_page, server, model):
    api = server.start().api
    eve = colleague_of(server)
    model.will("Lead", [write("a.md", "The report"), finish()])
    api.deliver()
    api.outcome()
    eve.say("@ada seen")
    page = new_page(**PHONE)
    sign_in(page, server.url, "eve")
    assert api.topic in page.url
    small = """[...document.querySelectorAll("button:not(.link), .button, summary, select, .tick, nav a:not(.skip)")]
        .filter((one) => one.checkVisibility() && Math.min(one.offsetHeight, one.offsetWidth) < 44)
        .map((one) => one.outerHTML.slice(0, 90))"""
    assert page.evaluate(small) == []
    for path in (f"/topics/{api.topic}#delivery", "/inbox", "/account", "/routines/new", "/library", "/agents/new"):
        page.goto("about:blank")
        page.goto(server.url + path)
        assert page.evaluate(small) == [], path

    page.goto(f"{server.url}/topics/{eve.own_topic}")
    page.goto(f"{server.url}/inbox")
    api.say("@eve over here")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#inbox")).to_contain_text(re.compile("over here.*In another workspace", re.S))
    eve.client.headers["X-Workspace"] = page.locator("body").get_attribute("data-workspace")
    assert eve.all("inbox") == []
    assert [(one["text"], one["workspace"]) for one in eve.all("inbox?everywhere=true")] == [
        ("@eve over here", api.get("snapshot")["workspace"])
    ]


def test_forms_keep_what_was_typed_and_say_what_to_do(page, server, model):
    api = server.start().api
    sign_in(page, server.url)
    page.goto(f"{server.url}/models/new")
    expect(page.get_by_label("Base URL")).to_be_hidden()
    page.get_by_text("Model and address").click()
    page.get_by_label("Base URL").fill("http://127.0.0.1:9/v1")
    page.get_by_label("Ollama").check()
    expect(page.get_by_label("Base URL")).to_have_value("http://127.0.0.1:9/v1")

    page.goto(f"{server.url}/account")
    page.get_by_label("New password").fill(PASSWORD)
    page.locator("[data-field=new_password]").get_by_role("button", name="Show what is typed").click()
    expect(page.get_by_label("New password")).to_have_attribute("type", "text")

    page.goto(f"{server.url}/agents/new")
    page.get_by_label("Name").fill("writer")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Another agent has this name")).to_be_in_viewport()

    other = api.post("profiles", name="other", model="scripted", base_url=model.url)["id"]
    api.patch(f"agents/{api.agents['Writer']}", profile=other)
    api.patch(f"profiles/{other}", for_everyone=False)
    page.goto(f"{server.url}/agents/{api.agents['Writer']}")
    expect(page.locator("select[name=profile] :checked")).to_have_text("other (no longer granted)")

    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"{server.url}/routines/new")
    page.get_by_label("Name").fill("Weekly")
    page.get_by_label("Request").fill("Report")
    page.get_by_label("How often").select_option("cron")
    page.get_by_label("Cron expression").fill("often")
    page.keyboard.press("Enter")
    expect(page.locator(".errorlist")).to_be_in_viewport()

    page.goto(f"{server.url}/teams/new")
    page.get_by_label("Name").fill("Alone")
    page.get_by_role("checkbox", name="Lead").check()
    page.locator("select[name=lead]").select_option(label="Lead")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_role("alert")).to_have_text("A team needs at least 2 agents. Add another one.")

    for text, role in [
        ("Write a marketing plan for our app, with a landing page", "Editor"),
        ("A finance report on logins and payments", "Analyst"),
    ]:
        page.goto(f"{server.url}/teams/from-requirements")
        page.locator("textarea[name=text]").fill(text)
        page.locator("main form .primary").first.click()
        expect(page.locator("main")).to_contain_text(re.compile(role, re.I), use_inner_text=True)
        expect(page.locator("main")).not_to_contain_text("Backend", use_inner_text=True)

    assert (
        api.refused("POST", f"topics/{api.topic}/goal", request="")["message"]
        == "“request” is empty. Fill it in, and try again."
    )
    page.goto(server.url)
    page.context.clear_cookies(name="yaoyao_session")
    send(page, "Hello")
    expect(page.locator("#composer-error")).to_contain_text("You are signed out. Sign in again")


def test_a_first_page_load_stays_small(page, server):
    assert server.start().api.team
    loaded = {}
    page.on("response", lambda one: loaded.update({one.url: one}) if re.search(r"\.(js|css)$", one.url) else None)
    sign_in(page, server.url)
    assert all(url.startswith(server.url) for url in loaded)
    sizes = {url: len(gzip.compress(page.request.get(url).body())) for url in loaded}
    assert len(sizes) > 15
    assert sum(sizes.values()) < 150_000
