"""python -m benchmarks.chaos cluster|embedded|full-disk. It exits with 1 if the audit finds anything."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from random import Random

import click

from benchmarks.chaos.audit import KINDS, audit, is_at_rest
from benchmarks.chaos.jobs import Job, Script
from benchmarks.chaos.people import Person
from benchmarks.chaos.setups import DISK_BYTES, LEASE_SECONDS, SETUPS, Setup
from tests.support.outside import serving
from tests.support.tool_server import tool_server
from yaoyao.demo.endpoint import ScriptedEndpoint

PEOPLE, WAVE_SECONDS = 4, 4
MAX_GOALS_AT_WORK = 20
"""The next wave waits until no more than these are left, so that a long run keeps to what the server can bear."""


@click.command()
@click.argument("kind", type=click.Choice(list(SETUPS)))
@click.option("--goals", default=200, show_default=True)
@click.option("--faults", default=40, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--folder", type=Path, help="An empty one, to keep the data and the logs in.")
@click.option("--on-small-disk", is_flag=True, hidden=True)
def main(kind: str, goals: int, faults: int, seed: int, folder: Path | None, on_small_disk: bool) -> None:
    with tempfile.TemporaryDirectory() as throwaway:
        folder = folder or Path(throwaway)
        if kind == "full-disk" and not on_small_disk:
            disk = ["--size", str(DISK_BYTES), "--tmpfs", str(folder / "data")]
            again = [*sys.orig_argv, "--folder", str(folder), "--on-small-disk"]
            raise SystemExit(subprocess.call(["bwrap", "--dev-bind", "/", "/", "--die-with-parent", *disk, *again]))
        raise SystemExit(0 if run(kind, goals, faults, Random(seed), folder) else 1)


def run(kind: str, goals: int, faults: int, dice: Random, folder: Path) -> bool:
    script, orders = Script(), folder / "orders"
    orders.touch()
    with ScriptedEndpoint(script) as model, serving(lambda url: tool_server(orders).streamable_http_app()) as shop:
        variables = {
            "YAOYAO_MODEL": "scripted",
            "YAOYAO_MODEL_BASE_URL": model.url,
            "YAOYAO_MAX_RUNNING_TURNS": "8",
            "YAOYAO_LOG_LEVEL": "info",
            "YAOYAO_LEASE_SECONDS": str(LEASE_SECONDS),
        }
        with SETUPS[kind](folder, dice, variables) as setup:
            (profile,) = setup.admin.all("profiles")
            allowed = {"name": "shop", "url": f"{shop}/mcp", "permissions": {"order": "allow"}, "for_everyone": True}
            setup.admin.post(f"profiles/{profile['id']}/tool-servers", **allowed)
            people = [Person(setup.url, setup.admin, f"person{number}") for number in range(PEOPLE)]
            began = time.monotonic()
            done = _work_and_break(setup, people, script, goals, faults, dice)
            _wait_for_rest(people, script)
            seconds, ordered = time.monotonic() - began, Counter(orders.read_text().split())
            found = [fault for person in people for fault in audit(person, ordered, script.uncertain)]
            _report(people, done, seconds, script, ordered)
            for person in people:
                person.client.close()
            for fault in found:
                print(*fault, sep=": ")
            print(", ".join(f"{sum(one == wanted for one, _what in found)} {wanted}" for wanted in KINDS))
    if not script.repeats and kind != "full-disk":
        print("No fault cut a model call off, so this run proves little.")
        return False
    return not found and not any(person.statuses[500] for person in people)


def _work_and_break(
    setup: Setup, people: list[Person], script: Script, goals: int, faults: int, dice: Random
) -> Counter[str]:
    """Each fault comes amid a wave of goals, so that it finds work and requests in flight."""
    schedule = [(name, dice.uniform(1, WAVE_SECONDS)) for name in islice(_dealt(setup, dice), faults)]

    def begin(job: Job, delay: float) -> None:
        time.sleep(delay)
        people[job.number % PEOPLE].begin(job)

    with ThreadPoolExecutor(16) as pool:
        begun = []
        for wave, (name, delay) in enumerate(schedule):
            for number in range(goals * wave // faults, goals * (wave + 1) // faults):
                begun.append(pool.submit(begin, Job(number), dice.uniform(0, WAVE_SECONDS + 1)))
            time.sleep(delay)
            script.wait_for_a_call()
            setup.faults[name]()
            # A server that is never up for long would prove only that it can give up.
            wait(begun, 30)
            time.sleep(2)
            _wait_for_room(people)
        for one in begun:
            one.result()
    return Counter(name for name, _delay in schedule)


def _wait_for_room(people: list[Person]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and sum(person.goals_at_work() for person in people) > MAX_GOALS_AT_WORK:
        time.sleep(0.5)


def _dealt(setup: Setup, dice: Random) -> Iterator[str]:
    while True:
        yield from dice.sample(list(setup.faults), len(setup.faults))


def _wait_for_rest(people: list[Person], script: Script) -> None:
    """Or for 90 seconds with no model call, which is longer than any lease or pause between tries."""
    calls, moved_at = 0, time.monotonic()
    while time.monotonic() - moved_at < 90 and not all(map(is_at_rest, people)):
        time.sleep(1)
        if calls < script.asked.total():
            calls, moved_at = script.asked.total(), time.monotonic()


def _report(people: list[Person], faults: Counter[str], seconds: float, script: Script, orders: Counter[str]) -> None:
    def listed(counts: Counter) -> str:
        return ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items()))

    verdicts = Counter(goal["status"] for person in people for goal in person.all("goals"))
    statuses = sum((person.statuses for person in people), Counter())
    slowest = max(person.slowest_refusal for person in people)
    print(f"Faults in {seconds:.0f} s. {listed(faults)}")
    print(f"Goals. {listed(verdicts)}")
    print(f"Answers. {listed(statuses)}. The slowest 503 took {slowest:.1f} s")
    print(f"{script.asked.total():,} model calls, of which {script.repeats} were made again")
    print(f"{orders.total()} orders reached the shop, and {len(script.uncertain)} were reported as uncertain")
    print(f"{sum(len(person.frames) for person in people):,} events came over the sockets")


if __name__ == "__main__":
    main()
