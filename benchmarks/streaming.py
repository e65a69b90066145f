"""The server's CPU for streaming a reply of 20 kB to a browser, against another build of Yaoyao.

`python -m benchmarks.streaming OTHER`, where OTHER is the `yaoyao` command of a build that streams plain text.
"""

import statistics
import sys
import time
from collections.abc import Iterator

import psutil
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.plans import embedded
from tests.browser.conftest import FLAGS, SHELL, send, sign_in
from tests.support.server import Server
from yaoyao.demo.endpoint import Say, ScriptedEndpoint

ROUNDS, CHUNK_CHARS = 5, 20
SECTION = (
    "## Costs, part {n}\n\nA **heat pump** costs more to buy, and `less` to run. It soon pays for itself.\n\n"
    "- Insulate first\n- Size it well\n\n| Kind | Price |\n|---|---|\n| Air | Low |\n\n"
    "```python\nprint(cost(kind))\n```\n\n"
)
REPLY = "".join(SECTION.format(n=n) for n in range(20_000 // len(SECTION)))


def chunks() -> Iterator[str]:
    for start in range(0, len(REPLY), CHUNK_CHARS):
        time.sleep(0.005)
        yield REPLY[start : start + CHUNK_CHARS]


def cpu_for_a_reply(server: Server, page: Page) -> float:
    page.goto(f"{server.url}/topics/{server.api.new_topic()}")
    page.wait_for_timeout(1000)
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    send(page, "Tell me about heat pumps")
    expect(page.locator(".message[data-status=complete] h2").first).to_be_attached(timeout=120_000)
    page.wait_for_timeout(1000)
    return sum(process.cpu_times()[:2]) - before


def main() -> None:
    with (
        ScriptedEndpoint(lambda request: Say(chunks())) as model,
        embedded(model.url, executable=sys.argv[1]) as other,
        embedded(model.url) as ours,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=SHELL, args=FLAGS)
        pages = {server: browser.new_context().new_page() for server in (other, ours)}
        for server, page in pages.items():
            assert server.api.team  # The first use of `api` makes the starter team.
            sign_in(page, server.url)
        # The first round loads the model's library.
        rounds = [[cpu_for_a_reply(server, page) for server, page in pages.items()] for _round in range(ROUNDS + 1)][1:]
    plain, rendered = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{rendered:.2f} s of CPU, {rendered / plain:.2f} times the other build's {plain:.2f} s; target 1.5")


if __name__ == "__main__":
    main()
