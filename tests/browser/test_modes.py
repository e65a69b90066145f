from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import sign_in
from tests.support.model import assign, call, checked, finish, opinion, write
from tests.support.modes import runtimes_beside


def deliver(page, mode, request):
    page.get_by_role("switch", name="Deliver").check()
    page.locator("#modes summary").click()
    page.locator("#modes label").filter(has_text=mode).click()
    page.get_by_role("textbox", name="Message").fill(request)
    page.get_by_role("button", name="Send").click()


def downloaded(page, path):
    with page.expect_download() as download:
        page.locator("#deliverables").get_by_role("link", name=f"Download {path}").click()
    return Path(download.value.path()).read_text()


@pytest.mark.parametrize("apart", [[], ["sub_agile", "swarm"]], ids=["embedded", "in processes of their own"])
def test_both_modes_deliver_verified_files_with_a_live_panel(page, server, model, furnished_folder, apart):
    with runtimes_beside(server, furnished_folder, *apart) as runtimes:
        api = server.start().api
        sign_in(page, server.url)
        page.locator("[name=files]").set_input_files({"name": "a.py", "mimeType": "text/plain", "buffer": b"x = 1\n"})
        model.will("Backend engineer", call("ask_user", question="Which number?", options=["Two", "Three"]))
        model.will("Backend engineer", call("edit_file", path="a.py", old="1", new="2"))
        model.will("Code reviewer", opinion(True, "Good"))
        deliver(page, "Sub Agile", "Fix the script")
        expect(page.locator(".phases [aria-current]")).to_have_text("Development")
        expect(page.locator("#crew")).to_contain_text("Backend engineer")
        page.get_by_role("button", name="Two").click()
        expect(page.locator("#goal-status")).to_have_text("Completed")
        expect(page.locator("#timeline")).to_contain_text("Code reviewer: Good")
        assert "-x = 1\n+x = 2\n" in downloaded(page, "changes.patch")

        page.goto(f"{server.url}/topics/{api.new_topic()}")
        tasks = [assign("Writer", "Draft", checked("a.md")), assign("Editor", "Edit", checked("b.md"), after=["Draft"])]
        model.will("Planner", tasks, "Planned", finish())
        model.will("Writer", write("a.md", "Heat moves"), model.hold())
        model.will("Editor", write("b.md", "They move heat"))
        deliver(page, "Swarm", "Write an article on heat pumps")
        expect(page.locator("#graph .is-running")).to_contain_text("Draft")
        expect(page.locator("#crew .heartbeat time")).not_to_be_empty()
        model.release.set()
        expect(page.locator("#goal-status")).to_have_text("Completed")
        expect(page.locator("#graph .is-completed")).to_have_count(2)
        expect(page.locator("#graph .handoff")).to_have_count(1)
        assert downloaded(page, "b.md") == "They move heat"
        page.get_by_role("link", name="Diagnostics").click()
        expect(page.get_by_text("1 deployment.status_changed").first).to_be_visible()

        model.will("Planner", write("check.md", "They move heat"), finish())
        model.will("Writer", write("check.md", "They move heat"))
        model.will("Editor", opinion())
        for kind, runtime in reversed(runtimes.items()):
            check = runtime.command("runtime", "check", runtime.url, "--kind", kind)
            assert (check.returncode, check.stdout.count("✓")) == (0, 11), check.stdout + check.stderr
