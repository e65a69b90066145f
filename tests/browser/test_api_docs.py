from playwright.sync_api import expect


def test_the_api_is_browsable_offline_under_the_policy(server, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    policy = page.goto(f"{server.start().url}/api/docs#/me/me_retrieve").headers["content-security-policy"]
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("not_authenticated")
    assert "unsafe" not in policy
    assert [url for url in asked if not url.startswith((server.url, "data:"))] == []
