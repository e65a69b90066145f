"""CPU and request bytes for a chain of subtasks that take no time, beside the peers. `--alone` leaves them out."""

import statistics
from collections import defaultdict

from benchmarks.peers import PEERS, contenders
from benchmarks.plans import FIRST_RELEASE, chain

RUNS = 7
SHORT, LONG = 8, 32


def main() -> None:
    cpu, sent = defaultdict(list), {}
    with contenders() as (script, everyone):
        # The short chain also warms each one up.
        for length in [SHORT, *[LONG] * RUNS]:
            for one in everyone:
                script.begin(chain(length))
                cpu[one.name, length].append(one.run(script.plan).cpu_seconds / length * 1000)
                sent[one.name, length] = script.request_bytes
    medians = {one.name: statistics.median(cpu[one.name, LONG]) for one in everyone}
    for name, median in medians.items():
        long, short = sent[name, LONG], sent[name, SHORT]
        print(
            f"{name:12} {median:5.1f} ms of CPU a subtask; {long / 1000:.0f} kB of requests, {long / short:.2f} times"
        )
    if FIRST_RELEASE in medians:
        ours, best_peer = medians["Yaoyao"], min(medians[name] for name in PEERS)
        print(f"CPU: {ours / medians[FIRST_RELEASE]:.2f} times the first release's; target 0.6")
        print(f"CPU: {ours / best_peer:.2f} times the best peer's. Bytes: target 4.5 times")


if __name__ == "__main__":
    main()
