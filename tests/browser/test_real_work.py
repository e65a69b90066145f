import base64

from playwright.sync_api import expect

from tests.browser.conftest import send, sign_in
from tests.support.documents import picture, zipped
from tests.support.model import call, finish, write

GIVE = """([selector, type, name, data]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (char) => char.charCodeAt(0))], name));
  const options = {bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files};
  document.querySelector(selector).dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def test_drop_a_repository_approve_a_command_raise_the_budget_and_preview_safely(page, server, model, site, bubblewrap):
    server.variables["YAOYAO_TOOLS"] = "run_command=ask"
    api = server.start().api
    sign_in(page, server.url)
    repository = zipped({"app/a.py": "x = 1\n", "app/.gitignore": "*.log", "app/run.log": "noise"})
    page.evaluate(GIVE, ["#scroller", "drop", "app.zip", base64.b64encode(repository).decode()])
    expect(page.locator("#attachments")).to_contain_text("app.zip: 2 files, 1 ignored")
    page.evaluate(GIVE, ["#composer textarea", "paste", "image.png", base64.b64encode(picture()).decode()])
    expect(page.locator("#attachments [data-id]")).to_have_count(2)

    hostile = f"""<h1>Safe</h1><img src="{site.url}/pixel"><link rel="stylesheet" href="{site.url}/style">
        <script>document.querySelector("h1").textContent = "Ran"; fetch("{site.url}/fetch")</script>
        <meta http-equiv="refresh" content="0; url={site.url}/away">"""
    work = [write("page.html", hostile), call("run_command", command="sed -i s/1/2/ a.py")]
    model.will("Lead", work, finish())
    page.get_by_role("switch", name="Deliver").check()
    expect(page.locator("#composer")).to_contain_text("from the model's memory")
    page.get_by_text("Code and budget").click()
    page.get_by_label("Deliver a code change").check()
    page.get_by_label("A command that must succeed").fill("grep -q 2 a.py")
    page.get_by_label("Tokens, at most").fill("10")
    send(page, "Make it two", deliver=True)

    expect(page.get_by_text("May I run this command?").first).to_be_visible()
    expect(page.locator(".approval")).to_contain_text("sed -i s/1/2/ a.py")
    page.locator(".approval").get_by_role("button", name="Allow").click()
    expect(page.locator("#goal-status")).to_have_text("Needs you")
    page.locator("#panel").get_by_label("Tokens, at most").fill("90000")
    page.get_by_role("button", name="Continue with this budget").click()
    expect(page.locator("#goal-status")).to_have_text("Completed")
    assert api.all("goals")[0]["budget"]["tokens"] == 90_000

    page.locator(".steps > summary").first.click()
    expect(page.locator(".steps").first).to_contain_text("run_command")
    page.locator("#deliverables .files").get_by_text("changes.patch").click()
    expect(page.locator("#preview .added").first).to_have_text("+x = 2")
    page.keyboard.press("Escape")

    page.remove_listener("console", page.report_policy_errors)
    page.locator("#deliverables").get_by_text("page.html").click()
    expect(page.frame_locator("#preview iframe").locator("h1")).to_have_text("Safe")
    page.goto(server.url + page.locator("#preview iframe").get_attribute("src"))
    expect(page.locator("h1")).to_have_text("Safe")
    assert page.evaluate("origin") == "null"
    assert site.requests == []
