"""python -m benchmarks.chaos.firings cluster|embedded. Routines come due while the servers are being broken.

Each routine has one time during the run, so it must end with exactly one run, one topic and one completed goal.
"""

import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from random import Random

import click

from benchmarks.chaos.people import AT_WORK, Person
from benchmarks.chaos.setups import LEASE_SECONDS, SETUPS
from tests.support.model import finish, passing, write
from yaoyao.demo.endpoint import Request, Say, ScriptedEndpoint

PEOPLE = 5


def answer(request: Request) -> Say:
    is_a_review = "submit_review" in request.tools
    return Say(calls=[passing(request)] if is_a_review else [write("report.md", "All is well."), finish()])


@click.command()
@click.argument("kind", type=click.Choice(["cluster", "embedded"]))
@click.option("--firings", default=1000, show_default=True)
@click.option("--minutes", default=8, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kind: str, firings: int, minutes: int, seed: int) -> None:
    dice = Random(seed)
    with tempfile.TemporaryDirectory() as folder, ScriptedEndpoint(answer) as model:
        variables = {"YAOYAO_MODEL": "scripted", "YAOYAO_MODEL_BASE_URL": model.url, "YAOYAO_LOG_LEVEL": "info"}
        variables |= {"YAOYAO_LEASE_SECONDS": str(LEASE_SECONDS), "YAOYAO_MAX_ROUTINES": str(firings)}
        with SETUPS[kind](Path(folder), dice, variables) as setup:
            people = [Person(setup.url, setup.admin, f"person{number}") for number in range(PEOPLE)]
            first = (datetime.now(UTC) + timedelta(seconds=90 + firings / 25)).replace(second=0, microsecond=0)
            for number, person in zip(range(firings), cycle(people)):
                at = first + timedelta(minutes=number * minutes // firings)
                terms = {"request": "Write report.md", "cron": f"{at.minute} {at.hour} * * *", "time_zone": "UTC"}
                made = person.post("routines", name=f"R{number}", team=person.team["id"], **terms)
                assert datetime.fromisoformat(made["next_run_at"]) == at, "The routines were made too slowly"
            faults, names = Counter[str](), cycle(dice.sample(list(setup.faults), len(setup.faults)))
            for minute in range(minutes):
                # The first two faults come while that minute's routines are firing, and the third amid their work.
                for second in (dice.uniform(1, 8), dice.uniform(8, 20), dice.uniform(25, 45)):
                    time.sleep(max(0, first.timestamp() + 60 * minute + second - time.time()))
                    setup.faults[name := next(names)]()
                    faults[name] += 1
            found = _audit(people, first + timedelta(minutes=minutes))
            for person in people:
                person.client.close()
    print(f"{firings:,} firings under {faults.total()} faults: {dict(faults)}")
    print(dict(found))
    raise SystemExit(0 if found["completed"] == firings and not (found["lost"] or found["doubled"]) else 1)


def _audit(people: list[Person], end: datetime) -> Counter[str]:
    def is_busy(person: Person) -> bool:
        due = [one for one in person.all("routines") if datetime.fromisoformat(one["next_run_at"]) <= end]
        return bool(due or person.get("goals?" + "&".join(f"status={one}" for one in AT_WORK))["results"])

    deadline = time.monotonic() + 900
    while any(map(is_busy, people)) and time.monotonic() < deadline:
        time.sleep(10)
    found = Counter(lost=0, doubled=0)
    for person in people:
        topics = Counter(topic["title"].split()[0] for topic in person.all(f"teams/{person.team['id']}/topics"))
        for routine in person.all("routines"):
            runs = person.all(f"routines/{routine['id']}/runs")
            counts = (len(runs), topics[routine["name"]])
            found.update(["lost"] * (0 in counts) + ["doubled"] * (max(counts) > 1) + [run["status"] for run in runs])
    return found


if __name__ == "__main__":
    main()
