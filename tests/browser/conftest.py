import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.rest import PASSWORD

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
# The same engine without the window around it, at two thirds of the CPU.
SHELL = os.environ.get("CHROMIUM") or shutil.which("chromium-headless-shell") or CHROMIUM
LAN_NAME = "yaoyao.test"
# A spinner that is drawn without a GPU takes most of a core.
DESKTOP = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    f"--host-resolver-rules=MAP {LAN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def launch():
    """Playwright's event loop must end with this package, since Django refuses to use the database beside one."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed: put it on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        yield cache(lambda program: playwright.chromium.launch(executable_path=program, args=FLAGS))


@pytest.fixture
def new_page(launch, request):
    """Each is another person's browser. None may have a script error, or break the content security policy."""
    browser, errors = launch(CHROMIUM if request.node.get_closest_marker("whole_browser") else SHELL), []

    def open_page(**options):
        page = browser.new_context(**{**DESKTOP, **options}).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.report_policy_errors = lambda note: "Content Security Policy" in note.text and errors.append(note.text)
        page.on("console", page.report_policy_errors)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()


def sign_in(page, url, username="ada"):
    page.goto(url)
    page.locator("[name=username]").fill(username)
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("#composer")).to_be_visible()
    page.wait_for_load_state()


def send(page, text, *, deliver=False):
    page.get_by_role("switch", name="Deliver").set_checked(deliver)
    page.get_by_role("textbox", name="Message").fill(text)
    page.get_by_role("button", name="Send").click()
