"""Short versions of the chaos runs. Each fault comes at least once."""

import subprocess
import sys

import pytest

from benchmarks.chaos.jobs import Job
from tests.support.services import ROOT


@pytest.mark.parametrize(("kind", "goals", "faults"), [("cluster", 10, 5), ("embedded", 6, 2), ("full-disk", 3, 1)])
def test_nothing_is_lost_doubled_stuck_misjudged_or_missed(kind, goals, faults, bubblewrap, postgres):
    command = [sys.executable, "-m", "benchmarks.chaos", kind, f"--goals={goals}", f"--faults={faults}"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"completed: {sum(Job(number).should_complete for number in range(goals))}," in run.stdout
