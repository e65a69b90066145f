"""Every release's data folder opens whole. None of those under data/ is ever changed."""

import json
import shutil

import httpx2
import pytest

from tests.released.record import API_KEY, FOLDERS, QUESTION, everything
from tests.support.model import finish, write
from tests.support.rest import PASSWORD
from tests.support.services import new_database


def as_far_as(old, new):
    """The new value, without the fields that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", sorted(folder.name for folder in FOLDERS.iterdir()))
def test_a_releases_data_opens_whole_and_its_parked_goal_resumes(
    release, database, new_server, model, request, tmp_path
):
    server, seen = new_server, json.loads((FOLDERS / release / "seen.json").read_text())
    shutil.copytree(FOLDERS / release, server.folder)
    server.variables.clear()
    if database == "postgres":
        assert server.command("backup", tmp_path / "backup.zip").returncode == 0
        server.variables["DATABASE_URL"] = new_database(request.getfixturevalue("postgres"))
        shutil.rmtree(server.folder / "files")
        assert server.command("restore", tmp_path / "backup.zip").returncode == 0

    api = server.start().api
    assert server.manage("shell", "--verbosity=0", "-c", "print(Profile.objects.get().api_key)").strip() == API_KEY
    assert as_far_as(seen, everything(api)) == seen
    login = {"username": "ada", "password": PASSWORD}
    assert httpx2.post(f"{server.url}/api/v1/auth/token", json=login, trust_env=False).is_success

    server.kill()
    server.variables.update(YAOYAO_MODEL="scripted", YAOYAO_MODEL_BASE_URL=model.url)
    server.start()
    (question,) = api.all("approvals?status=open")
    (goal,) = api.all("goals?status=waiting")
    api.goal_path = f"goals/{goal['id']}"
    model.will("Lead", write("colour.md", "Blue"), finish())
    api.post(f"approvals/{question['id']}/answer", text="Blue")
    assert api.outcome()["status"] == "completed"
    assert QUESTION in json.dumps(model.requests[0].body)
