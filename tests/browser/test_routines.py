"""A routine works while its owner is away, tells them, and a colleague reads the result."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import send, sign_in
from tests.support.model import call, finish, write
from tests.support.receivers import Mailbox, PushService, identity_provider
from tests.support.rest import PASSWORD, eventually


@pytest.mark.sqlite
def test_a_routine_fires_across_a_restart_its_owner_is_told_and_a_colleague_signs_in_to_read_it(
    new_page, server, model, site
):
    cy = {"email": "cy@example.com", "email_verified": True}
    with Mailbox() as mailbox, identity_provider(cy=cy) as issuer:
        server.variables |= {"YAOYAO_EMAIL_URL": mailbox.url, "YAOYAO_NOTIFY_PRIVATE_HOSTS": site.host}
        server.variables |= {"YAOYAO_NOTIFICATION_SECONDS": "1"}
        api, page = server.start().api, new_page()
        sign_in(page, server.url)
        model.will("Lead", [write("report.md", "A quiet week."), finish()])
        send(page, "Write report.md on last week's sales", deliver=True)
        page.get_by_role("link", name="Repeat this").click()
        page.get_by_label("Name", exact=True).fill("Sales")
        page.get_by_label("Day", exact=True).select_option("Friday")
        expect(page.locator("#times")).to_contain_text("Every Friday at 09:00")
        expect(page.locator("#times .whole")).to_have_count(3)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Set up notifications").click()
        page.get_by_label("E-mail address").fill("ada@example.com")
        page.get_by_label("Your password").fill(PASSWORD)
        page.get_by_role("button", name="Send me a link").click()
        eventually(lambda: mailbox.messages)
        page.goto(mailbox.last_link())
        expect(page.locator("#channels")).to_contain_text("ada@example.com")
        cookies = page.context.cookies()
        page.context.close()

        (push := PushService(site)).subscribe(api)
        api.add_to_library("export.md", "Sales last week were $48,210.")
        provider = {"name": "Acme", "issuer": issuer, "client_id": "yaoyao", "client_secret": "secret"}
        workspace = api.get("me")["workspaces"][0]["id"]
        api.ok("PUT", "sso", {**provider, "allowed_domains": ["example.com"], "workspace": workspace})
        report = [write("report.md", "Sales last week were $48,210."), finish()]
        model.will("Lead", call("search_library", query="sales last week"), report)
        server.kill()
        # Its Friday passes while the server is down.
        with closing(sqlite3.connect(server.folder / "yaoyao.sqlite3")) as database, database:
            database.execute("UPDATE routines_routine SET next_run_at = '2020-01-03 09:00:00'")
        server.start()
        eventually(lambda: push.messages and len(mailbox.messages) == 2)
        assert mailbox.messages[1]["Subject"].startswith("Completed: Sales")
        assert mailbox.last_link() == server.url + push.messages[0]["url"]

        owner, colleague = new_page(), new_page()
        owner.context.add_cookies(cookies)
        for reader in (owner, colleague):
            reader.goto(mailbox.last_link())
        colleague.get_by_role("link", name="Sign in with Acme").click()
        colleague.get_by_role("button", name="cy", exact=True).click()
        for reader in (owner, colleague):
            expect(reader.locator("#goal-status")).to_have_text("Completed")
            reader.get_by_role("button", name="1 figure traced").click()
            expect(reader.locator("#preview")).to_contain_text("$48,210")
        assert (len(push.messages), len(mailbox.messages)) == (1, 2)
