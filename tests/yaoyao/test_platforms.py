"""A machine on which Yaoyao cannot run as it is gets the remedy."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from artifacts import sandbox
from tests.support.services import ROOT
from yaoyao import __main__


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def make_run(**variables):
    """Prints the commands, and runs none."""
    usual = {name: value for name, value in os.environ.items() if name not in {"PYTHON", "MAKEFLAGS"}}
    command = ["make", "--dry-run", "--always-make", "run"]
    return subprocess.run(command, cwd=ROOT, env={**usual, **variables}, capture_output=True, text=True)


def test_when_apparmor_blocks_bubblewrap_the_remedy_is_given(shared_folder, monkeypatch):
    program(shared_folder, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (shared_folder / "switch").write_text("1\n")
    monkeypatch.setenv("PATH", f"{shared_folder}:{os.environ['PATH']}")
    monkeypatch.setattr(sandbox, "APPARMOR_SWITCH", shared_folder / "switch")
    assert all(part in sandbox.problem() for part in ("uid map", f"profile bwrap {shared_folder}/bwrap", "{ userns, }"))


def test_with_an_old_python_make_asks_uv_for_a_new_one(tmp_path):
    program(tmp_path, "python3", "exit 1")
    assert "--python 3.13 .venv" in make_run(PATH=f"{tmp_path}:{os.environ['PATH']}").stdout
    assert "--python python3 .venv" in make_run(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}").stdout


def test_windows_is_pointed_to_wsl(monkeypatch):
    assert "wsl --install" in make_run(OS="Windows_NT").stderr
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="wsl --install"):
        __main__.main()
