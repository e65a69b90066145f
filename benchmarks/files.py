"""Queries on large tables, the first against the second; and each reader and writer at ten times the size."""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

import django
from django.conf import settings

from tests.support.sales import PRODUCTS, REGIONS, sales

SQL = "SELECT 地区, sum(金额) FROM t GROUP BY 1"
WORKBOOK_ROWS = 200_000
SECTION = (
    "## Part {n}\n\nSales rose by {n}% in the north, and by less in the south, where prices had fallen.[^{n}]\n\n"
    "- One point\n- Another\n\n| Region | Sales |\n|---|---|\n| North | {n} |\n| South | 7 |\n\n[^{n}]: A source\n\n"
)
SMALL = {"docx": 100, "pdf": 100, "pptx": 25, "xlsx": 4000}
"""In sections, or rows."""


def large_workbook() -> bytes:
    import xlsxwriter

    chance = random.Random(1)
    with xlsxwriter.Workbook(saved := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.set_column(1, 1, 12, book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.set_column(5, 5, 12, book.add_format({"num_format": "#,##0.00"}))
        sheet.write_row(0, 0, ["订单号", "日期", "地区", "产品", "数量", "金额"])
        for row in range(1, WORKBOOK_ROWS + 1):
            day = (date(2026, 1, 1) + timedelta(row % 365) - date(1899, 12, 30)).days
            cells = [f"SO{row:09}", day, chance.choice(REGIONS), chance.choice(PRODUCTS), row % 97]
            sheet.write_row(row, 0, [*cells, chance.randrange(10**7) / 100])
    return saved.getvalue()


def queries(location: str) -> list[float]:
    """As `query_table` runs them."""
    from django.core.files import File

    from artifacts.documents import Document
    from artifacts.models import Artifact
    from artifacts.storage import store
    from artifacts.tables.queries import run
    from yaoyao.process.isolation import isolated

    with Path(location).open("rb") as file:
        artifact = Artifact(path=Path(location).name, sha256=store(File(file)).sha256)
    seconds = []
    for _query in range(2):
        began = time.perf_counter()
        with Document(artifact).as_source() as source:
            assert len(isolated(run, [source], SQL, 10).rows) == len(REGIONS)
        seconds.append(time.perf_counter() - began)
    return seconds


def calamine(location: str) -> list[float]:
    from python_calamine import CalamineWorkbook

    began = time.perf_counter()
    assert len(CalamineWorkbook.from_path(location).get_sheet_by_index(0).to_python()) > WORKBOOK_ROWS
    return [time.perf_counter() - began]


def write(location: str) -> list[float]:
    """The file's stem is its size."""
    from artifacts.conversions import from_text

    file = Path(location)
    piece = "SO{n},2026-01-31,North,{n}.50\n" if file.suffix == ".xlsx" else SECTION
    text, began = "".join(piece.format(n=n) for n in range(int(file.stem))), time.perf_counter()
    file.write_bytes(from_text(file.name, text, lambda path: b""))
    return [time.perf_counter() - began]


def read(location: str) -> list[float]:
    from artifacts import parsed

    began = time.perf_counter()
    with Path(location).open("rb") as file, parsed.of_file(Path(location).name, file) as found:
        assert found.text(100)
    return [time.perf_counter() - began]


def measured(job: str, location: Path) -> list[float]:
    """Its times in seconds, and then the peak memory of its children in MB."""
    return json.loads(subprocess.check_output([sys.executable, "-m", __spec__.name, job, str(location)]))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "small.csv").write_bytes(sales(4 * 2**20)[0])
        (folder / "large.csv").write_bytes(sales(40 * 2**20)[0])
        (folder / "large.xlsx").write_bytes(large_workbook())
        found = {name: measured("queries", folder / name) for name in ("small.csv", "large.csv", "large.xlsx")}
        for name, (first, second, peak) in found.items():
            print(
                f"{name}: first query {first:.1f} s, second {second:.2f} s, ratio {second / first:.2f}; {peak:.0f} MB"
            )
        floor = measured("calamine", folder / "large.xlsx")[0]
        print(f"the workbook's first query: {found['large.xlsx'][0] / floor:.1f} times python-calamine's {floor:.1f} s")
        pairs = {"read csv": (found["small.csv"], found["large.csv"])}
        for suffix, size in SMALL.items():
            for job in ("write", "read"):
                small, large = (measured(job, folder / f"{size * times}.{suffix}") for times in (1, 10))
                pairs[f"{job} {suffix}"] = small, large
        for name, (small, large) in pairs.items():
            print(
                f"{name}, ten times the size: {large[0] / small[0]:.1f} times the time ({large[0]:.1f} s), "
                f"{large[-1] / small[-1]:.1f} times the memory"
            )


def run_job(job: str, location: str) -> None:
    os.environ.update(YAOYAO_DATA_DIR=f"{Path(location).parent}/data", DJANGO_SETTINGS_MODULE="yaoyao.settings")
    django.setup()
    Path(settings.MEDIA_ROOT).mkdir(parents=True, exist_ok=True)
    seconds = globals()[job](location)
    print(json.dumps([*seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024]))


if __name__ == "__main__":
    run_job(*sys.argv[1:]) if sys.argv[1:] else main()
