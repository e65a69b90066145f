import os
import subprocess
import sys

import pytest

from tests.support.services import ROOT


@pytest.mark.system
def test_no_bad_delivery_is_completed_and_at_most_one_good_one_in_fifty_is_refused(bubblewrap):
    """A sample, since the whole benchmark takes a quarter of an hour."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("YAOYAO_")}
    command = [sys.executable, "-m", "benchmarks.verdicts", "--quick", "--every", "8"]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stdout + run.stderr
