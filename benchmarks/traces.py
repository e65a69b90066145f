"""The tracer: how often it is right on public sentences, and what it costs beside reading the same files.

`python -m benchmarks.traces [FIGURES.jsonl.gz] [--misses]`. docs/reference/performance.md describes that file.
"""

import gzip
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import django
from django.conf import settings

from tests.support.sales import sales

CHINESE = Path(__file__).with_name("traces.zh.jsonl")
PAGE_SENTENCES = 25
SUBJECTS = ["Revenue", "Exports", "Wages", "Orders", "Costs", "Subsidies", "Imports", "Investment"]
FILLER = "The committee took note of this, and asked the offices to report again before the end of the next quarter."


def accuracy(lines: list[str], *, shows_misses: bool) -> None:
    from artifacts.tracing import checking, files

    counts: Counter[tuple[str, str, bool]] = Counter()
    for case in map(json.loads, lines):
        with ExitStack() as stack:
            given = (checking.LooseFile(one["name"], BytesIO(one["text"].encode()), stack) for one in case["sources"])
            sources = [files.source_of(file, stack) for file in given]
            for claim, side in ((claim, side) for claim in case["claims"] for side in ("right", "wrong")):
                found = checking.check(claim[side], sources, claim.get("calculations", [])).claims
                is_correct = all(one.status == "traced" for one in found) == (side == "right")
                counts[case["set"], side, is_correct] += 1
                counts["all", side, is_correct] += 1
                if shows_misses and not is_correct:
                    shown = [one.evidence.describe() if one.evidence else one.describe() for one in found]
                    print(side, claim[side], claim.get("calculations"), *shown, sep="\n    ")
    for name in sorted({name for name, _side, _is_correct in counts}):
        for side, outcome in [("right", "traced"), ("wrong", "caught")]:
            good, total = counts[name, side, True], counts[name, side, True] + counts[name, side, False]
            print(f"{name}: {good} of {total} {side} sentences {outcome}, {good / total:.1%}")


def write_job(folder: Path, share: float) -> None:
    """A report of 50 pages, 200 pages of sources in four Word files, and a table of 40 MB, or a share of each."""
    from artifacts.conversions import from_text

    chance, facts = random.Random(1), []
    for number in range(4):
        own = [
            f"{chance.choice(SUBJECTS)} in the district came to ${chance.randrange(10**4, 10**8):,}, "
            f"up {chance.randrange(10, 999) / 10}%."
            for _fact in range(int(50 * share * PAGE_SENTENCES / 2))
        ]
        facts += own
        text = "\n\n".join(f"{fact} {FILLER}" for fact in own)
        (folder / f"source-{number}.docx").write_bytes(from_text("a.docx", text, lambda path: b""))
    table = sales(int(40 * 2**20 * share))[0]
    (folder / "sales.csv").write_bytes(table)
    rows = [line.split(",") for line in table.decode("gbk").splitlines()[5:-5] if line.startswith("SO")]
    count = int(50 * share * PAGE_SENTENCES / 2)
    of_rows = [f"The order {row[0]} came to {row[-1]}." for row in chance.sample(rows, count // 5)]
    report = "\n\n".join(f"{fact} {FILLER}" for fact in [*chance.sample(facts, count - len(of_rows)), *of_rows])
    (folder / "report.docx").write_bytes(from_text("a.docx", report, lambda path: b""))


def run_job(folder: Path) -> None:
    """Prints the seconds to read the files, the seconds to trace, the peak memory, and the claims by status."""
    from artifacts.tracing import checking, files

    with ExitStack() as stack:
        given = [
            checking.LooseFile(path.name, stack.enter_context(path.open("rb")), stack)
            for path in sorted(folder.iterdir())
        ]
        began = time.perf_counter()
        assert all(file.outline for file in given)
        read = time.perf_counter()
        report, *others = given
        claims = checking.check(report, [files.source_of(file, stack) for file in others]).claims
        times = [read - began, time.perf_counter() - read]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([*times, peak, Counter(claim.status for claim in claims)]))


def cost() -> None:
    found = []
    for share in (0.1, 1):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.check_call([sys.executable, "-m", __spec__.name, "--write", folder, str(share)])
            found.append(json.loads(subprocess.check_output([sys.executable, "-m", __spec__.name, "--job", folder])))
    (_reading, small, small_peak, _claims), (reading, tracing, peak, claims) = found
    print(f"the report, {claims}: reading {reading:.1f} s, tracing {tracing:.1f} s more; {peak:.0f} MB")
    print(f"reading and tracing take {1 + tracing / reading:.2f} times as long as reading (target: at most 2)")
    print(f"ten times the input: {tracing / small:.1f} times the time, {peak / small_peak:.1f} times the memory (12)")


def main(arguments: list[str]) -> None:
    settings.configure(USE_I18N=False)
    django.setup()
    if arguments[:1] == ["--job"]:
        run_job(Path(arguments[1]))
    elif arguments[:1] == ["--write"]:
        write_job(Path(arguments[1]), float(arguments[2]))
    else:
        shows_misses = "--misses" in arguments
        for path in (one for one in arguments if not one.startswith("--")):
            accuracy(gzip.decompress(Path(path).read_bytes()).decode().splitlines(), shows_misses=shows_misses)
        accuracy(CHINESE.read_text().splitlines(), shows_misses=shows_misses)
        if not shows_misses:
            cost()


if __name__ == "__main__":
    main(sys.argv[1:])
