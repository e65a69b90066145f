"""A query over a GBK table of 2 and of 20 MB, as `query_table` runs it, beside a plain script for the same sum."""

import csv
import io
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.sales import sales

RUNS = 3
SIZES_MB = (2, 20)
SQL = "SELECT 地区, sum(金额) FROM t GROUP BY 1"


def query(data: bytes) -> dict[str, float]:
    from django.conf import settings

    from artifacts.tables import queries
    from yaoyao.core.isolation import isolated

    with tempfile.TemporaryDirectory() as folder:
        settings.configure(USE_I18N=False, DATA_DIR=Path(folder))
        return dict(isolated(queries.run, "sales.csv", data, SQL, 10).rows)


def plain(data: bytes) -> dict[str, float]:
    cents = Counter()
    for row in csv.DictReader(io.StringIO(data.decode("gbk"))):
        cents[row["地区"]] += int(row["金额"].replace(".", ""))
    return {region: total / 100 for region, total in cents.items()}


def measure(how: str, file: str) -> None:
    """In a process of its own, whose peak memory is added to its child's."""
    began = time.perf_counter()
    totals = {"query": query, "plain": plain}[how](Path(file).read_bytes())
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(json.dumps([time.perf_counter() - began, peak * 1024 / 1e6, totals]))


def median_of(how: str, file: str, expected: dict[str, float]) -> tuple[float, float]:
    runs = [json.loads(subprocess.check_output([sys.executable, "-m", __spec__.name, how, file])) for _ in range(RUNS)]
    assert all(totals == expected for _seconds, _peak, totals in runs)
    return statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)


def main() -> None:
    found = []
    for size in SIZES_MB:
        content, cents = sales(size * 1024 * 1024)
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            expected = {region: total / 100 for region, total in cents.items()}
            (seconds, peak), (floor, _peak) = (median_of(how, file.name, expected) for how in ("query", "plain"))
        found.append((seconds, peak))
        print(
            f"query over {size:2} MB  {seconds:5.1f} s  {peak:4.0f} MB   {seconds / floor:.1f} times the plain script"
        )
    slower, larger = (large / small for small, large in zip(*found, strict=True))
    print(f"10 times the file: {slower:.1f} times the time, {larger:.1f} times the memory; targets 10 s and 500 MB")


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
