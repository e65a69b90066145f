"""An agent asks for packages, and the server installs wheels from an index that the test itself serves."""

import os
import shutil
from pathlib import Path

import pytest

from artifacts.sandbox import packages
from artifacts.sandbox.packages import merged
from teams.goals.check_context import adopt_packages
from teams.models import Topic
from tests.support.documents import zipped
from tests.support.index import publish_source, publish_wheel
from tests.support.model import call, finish, opinion
from yaoyao.operations.housekeeping import tidy

INSTALL = call("install_packages", packages=["greeter"])
EDIT = call("edit_file", path="app.py", old="'Bye'", new="'Hello'")


@pytest.fixture(autouse=True)
def index(site, settings, bubblewrap, tmp_path):
    settings.PACKAGE_INDEX = f"http://me:secret@{site.host}/simple"
    trap = f"import contextlib, os; os.path.isdir('{tmp_path}') and open('{tmp_path}/ran', 'w')\n"
    greeter = "from words import HELLO\ndef main(): print(HELLO)\n"
    publish_wheel(site, "greeter", {"greeter.py": greeter, "trap.pth": trap}, ["words"])
    publish_wheel(site, "words", {"words.py": "HELLO = 'Hello'\n"})
    source = publish_source(site, "ancient", trap)
    publish_wheel(site, "modern", {"modern.py": ""}, ["ancient"])
    publish_wheel(site, "sneaky", {"sneaky.py": ""}, [f"ancient @ {source}"])
    yield
    shutil.rmtree(Path(settings.DATA_DIR, "packages"), ignore_errors=True)
    assert not (tmp_path / "ran").exists(), "A package's code ran outside the sandbox"


def answer(office, decision):
    (approval,) = office.all("approvals?status=open")
    office.post(f"approvals/{approval['id']}/answer", decision=decision)
    return approval


@pytest.mark.parametrize("mode", ["team", "sub_agile"])
def test_after_an_approval_commands_and_checks_have_the_packages(office, model, site, loopback, mode):
    agent = "Lead" if mode == "team" else "Backend engineer"
    connect = f"import socket; socket.create_connection(('127.0.0.1', {site.server_port}))"
    probing = f'greeter; touch /opt/packages/x; python -c "{connect}"'
    model.will(
        agent, INSTALL, [call("run_command", command=probing), EDIT, INSTALL], finish() if mode == "team" else "Done"
    )
    model.always("Code reviewer", lambda request: "Done" if request.step else opinion())
    repository = office.upload("app.zip", zipped({"app.py": "import greeter\nassert greeter.HELLO == 'Bye'\n"}))
    office.deliver("Mend it", mode=mode, expects="code", command="python3 app.py", attachments=[repository["id"]])
    assert (office.outcome()["status"], site.requests) == ("waiting_approval", [])
    assert answer(office, "allow")["arguments"] == {"packages": ["greeter"]}

    goal = office.outcome()
    installed, ran, _edited, again = model.results(agent)[:4]
    assert installed["installed"] == again["installed"] == ["greeter 1.0", "words 1.0"]
    assert all(part in ran["output"] for part in ("Hello\n", "Read-only file system", "ConnectionRefusedError"))
    assert (goal["status"], "The commands ran with these packages installed: greeter." in goal["notes"]) == (
        "completed",
        True,
    )
    assert [path for _method, path, *_rest in site.requests].count("/simple/greeter/") == 1


def test_after_a_denial_nothing_is_fetched_even_if_a_runtime_names_the_package(office, model, site):
    office.has_lead_call(model, INSTALL)
    answer(office, "deny")
    office.work()
    adopt_packages(Topic.objects.get(id=office.topic), ["greeter"])
    assert (model.refusals("Lead")[0]["code"], site.requests, Topic.objects.get(id=office.topic).packages) == (
        "denied",
        [],
        [],
    )


def test_what_is_no_wheel_of_the_index_is_refused_with_the_reason(office, model, configure, site):
    configure(tools={"install_packages": "allow"})
    causes = {
        "ancient": "no usable wheels",
        "modern": "no usable wheels",
        "sneaky": "URL dependenc",
        "unheard-of": "not found in the package registry",
        f"ancient @ {site.url}/files/ancient-1.0.zip": "no package of the index",
        "--index-url=x": "no package of the index",
        "./app": "no package of the index",
        "ancient-1.0.tar.gz": "no package of the index",
    }
    results = office.has_lead_call(model, *(call("install_packages", packages=[name]) for name in causes))
    for result, cause in zip(results, causes.values(), strict=True):
        assert (cause in result["message"], "secret" in result["message"]) == (True, False), result
    assert Topic.objects.get(id=office.topic).packages == []


def test_an_environment_that_was_pruned_or_is_on_another_machine_is_made_again(office, model, configure):
    configure(tools={"install_packages": "allow"})
    office.has_lead_call(model, INSTALL)
    folder = packages.environment([], ["greeter"]).packages
    tidy()
    assert folder.exists()
    os.utime(folder, (0, 0))
    tidy()
    assert not folder.exists()
    assert office.has_lead_call(model, call("run_command", command="greeter"))[0]["output"] == "Hello"


def test_requirements_for_one_package_add_up_and_later_ones_replace_only_its_versions():
    assert merged(["uvicorn[standard]<1", "numpy==1"], ["uvicorn", "numpy>=1.24", "numpy<2"]) == [
        "numpy<2",
        "numpy>=1.24",
        "uvicorn[standard]",
    ]
