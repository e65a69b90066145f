"""Two graphs against their critical path of 5 seconds, beside the peers. `--alone` leaves the peers out."""

import statistics

from benchmarks.peers import contenders
from benchmarks.plans import MEMBERS, Task, chain

RUNS = 5
TARGET = 1.05
CRITICAL_PATH = 5

_FAN = [Task(f"part-{number}", member, 4) for number, member in enumerate(MEMBERS)]
GRAPHS = {
    # A scheduler that works level by level needs 8 seconds.
    "uneven graph": [*chain(4, 1), Task("long", MEMBERS[1], 4), Task("join", MEMBERS[0], 1, ("long", "chain-3"))],
    "fan-out to 7": [*_FAN, Task("join", MEMBERS[0], 1, tuple(task.title for task in _FAN))],
}


def main() -> None:
    with contenders() as (script, everyone):
        for name, plan in GRAPHS.items():
            for one in everyone:
                ratios = []
                for _run in range(RUNS):
                    script.begin(plan)
                    ratios.append(one.run(plan).seconds / CRITICAL_PATH)
                spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
                print(
                    f"{name}  {one.name:12} {statistics.median(ratios):.3f} times the path ({spread}); target {TARGET}"
                )


if __name__ == "__main__":
    main()
