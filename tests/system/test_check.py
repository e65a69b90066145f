"""`yaoyao check` needs no server, no model and no data folder."""

import json

import pytest

from artifacts.conversions import from_text
from tests.support.server import Server


@pytest.mark.system
def test_it_exits_with_0_only_if_all_is_traced(tmp_path, site):
    server, url = Server(tmp_path / "data", may_fork=True), site.page("/facts", "Facts", "Exports fell by 4%.")
    (tmp_path / "sales.csv").write_text("Region,Sales\nNorth,1840300\n")
    (tmp_path / "memo.docx").write_bytes(from_text("a.docx", "The North sold 1.8 million. Exports fell 4%.", None))

    right = server.command("check", "memo.docx", "--source", "sales.csv", url)
    assert (right.returncode, right.stdout.splitlines()[-1]) == (0, "2 figures traced."), right.stderr
    wrong = server.command(
        "check", "memo.docx", "--json", "--source", "memo.docx", "sales.csv", "--source", f"{url}/gone"
    )
    found = json.loads(wrong.stdout)
    assert (wrong.returncode, [one["status"] for one in found["claims"]]) == (1, ["traced", "untraced"])
    assert "/gone could not be fetched" in found["notes"][0]
    missing = server.command("check", "memo.docx", "--source", "none.csv")
    assert (missing.returncode, "none.csv" in missing.stderr, server.folder.exists()) == (2, True, False)
