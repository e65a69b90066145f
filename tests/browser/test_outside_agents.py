from collections import deque

from playwright.sync_api import expect

from tests.browser.conftest import sign_in
from tests.support.model import call
from tests.support.outside import SHOP, ours


def test_an_admin_adds_hermes_a_remote_agent_and_a_tool_server(page, server, model, hermes, remote, drop_box):
    server.variables["YAOYAO_APPROVAL_WAIT_SECONDS"] = "3"
    api = server.start().api
    sign_in(page, server.url)
    save = page.get_by_role("button", name="Test and save")

    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Remote agent").click()
    page.get_by_label("URL").fill(remote.url)
    save.click()
    expect(page.locator("[data-field=api_key]")).to_contain_text("refused the key")
    page.get_by_label("API key").fill("far-secret")
    save.click()
    expect(page.get_by_text("Far is connected")).to_be_visible()
    assert api.all("agents?name=Far")[0]["instructions"] == "Knows far things"

    page.get_by_role("link", name="Hermes or another program").click()
    page.get_by_label("Command", exact=True).fill("no-hermes acp")
    save.click()
    expect(page.locator("[data-field=command]")).to_contain_text("is not installed")
    page.get_by_label("Command", exact=True).fill(hermes["command"])
    model.will("", ours(call("ping", word="hello")), "Pinged")
    save.click()
    row = page.get_by_role("listitem").filter(has_text="Hermes Agent")
    expect(row).to_contain_text("Confined", timeout=90_000)

    row.get_by_role("link", name="Add an MCP server").click()
    page.get_by_label("Name", exact=True).fill("Shop")
    page.get_by_label("URL or command").fill(SHOP)
    page.get_by_label("Headers or environment").fill(f'export CALLS="{drop_box}/calls"')
    page.get_by_label("Trusted, not confined").check()
    save.click()
    page.get_by_label("stock.look/up").select_option("deny")
    page.get_by_role("button", name="Save without a test").click()
    expect(row).to_contain_text("shop")

    page.get_by_role("link", name="Agents").click()
    page.get_by_role("listitem").filter(has_text="Hermes").get_by_role("button", name="Chat").click()
    model.will("Hermes", ours(call("shop__order", item="tea")), call("terminal", command="rm -rf old"))
    page.get_by_role("textbox", name="Message").fill("Order tea")
    page.get_by_role("button", name="Send").click()
    asking = page.locator(".approval.warn")
    asking.filter(has_text="shop__order").get_by_role("button", name="Allow").click(timeout=90_000)
    # No one answers the second in time, so the turn parks, and Hermes takes the step when it is started again.
    expect(asking).to_contain_text("rm -rf old", timeout=90_000)
    expect(page.locator(".activity")).to_contain_text("waits for your answer")
    model.replies["Hermes"] = deque([call("terminal", command="rm -rf old"), "The tea is ordered"])
    asking.get_by_role("button", name="Allow").click()
    expect(page.get_by_text("The tea is ordered")).to_be_visible(timeout=90_000)
    assert len(api.all("approvals")) == 2
    assert (drop_box / "calls").read_text() == "tea\n"
    assert [name for name in model.requests[-1].tools if "shop" in name] == ["mcp__yaoyao__shop__order"]
