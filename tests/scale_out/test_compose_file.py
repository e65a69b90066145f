import json
import shutil
import subprocess
import sys

import pytest

from tests.support.services import ROOT, find


def test_compose_accepts_the_file_and_yaoyao_the_variables_that_it_gives(tmp_path, new_server):
    if not (compose := find("docker-compose")):
        pytest.skip("docker-compose is not installed: run `make servers`")

    def config(variables):
        (folder / ".env").write_text(variables)
        return subprocess.run([compose, "config", "--format=json"], cwd=folder, capture_output=True, text=True)

    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    assert "Set it in .env" in config("").stderr
    given = config("POSTGRES_PASSWORD=one\nYAOYAO_SECRET_KEY=two\nYAOYAO_PUBLIC_URL=https://chat.example.com\n")
    worker = json.loads(given.stdout)["services"]["worker"]
    # Loading the settings connects to nothing.
    script = "from yaoyao import settings as s; print(s.SCALED_OUT, s.OWN_URL, 'web' in s.ALLOWED_HOSTS)"
    environment = {**new_server.environment, **worker["environment"]}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"True http://web:8000 True\n"
