"""A service that is away, or a full disk, costs no work. Real outages are in tests/scale_out."""

import errno
import os
from datetime import timedelta

import pytest
from django.core.files import File
from django.core.files.base import ContentFile

from artifacts import storage
from artifacts.models import Artifact
from runtimes.programs.workcopy import WorkCopy
from teams.turns.actions import endings, expired_leases
from tests.support.model import assign, call, checked, finish, write
from tests.support.services import free_port
from yaoyao.core.limits import limits
from yaoyao.core.outages import StorageUnavailable
from yaoyao.worker import sweep


def test_a_deployment_waits_out_any_absence_of_its_own_web_servers(office, model, loopback, settings, clock):
    model.will("Planner", assign("Writer", "A", checked("a.md")), "Planned", finish())
    model.will("Writer", write("a.md", "text"))
    settings.OWN_URL = f"http://127.0.0.1:{free_port()}"
    office.deliver("Write an article", checked("a.md"), mode="swarm")
    for _try in range(limits.max_runtime_retries + 3):
        office.wait(clock, 61)
    assert (office.goal()["status"], "does not answer" in office.deployment()["trouble"]) == ("running", True)
    settings.OWN_URL = loopback
    office.wait(clock, 61)
    assert office.goal()["status"] == "completed"


def test_half_a_file_from_a_full_disk_is_not_taken_for_a_programs_edit(office, tmp_path, monkeypatch):
    def half(file):
        yield b"te"
        raise OSError(errno.ENOSPC, "No space left on device")

    office.upload("a.txt", "text")
    copy = WorkCopy(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(File, "chunks", half)
        with pytest.raises(OSError, match="No space"):
            copy.lay_out(Artifact.objects.all())
    assert copy.changes() == ({}, [])


def test_an_expired_lease_that_cannot_be_settled_holds_up_no_other(office, clock, monkeypatch):
    office.say("@all hello")
    broken, sound, settle = office.claim(), office.claim(), endings.settle
    with monkeypatch.context() as patch:
        patch.setattr(expired_leases, "settle", lambda turn, how: 1 / 0 if turn == broken else settle(turn, how))
        clock.shift(timedelta(seconds=limits.lease_seconds + 1))
        sweep()
    states = {turn["id"]: turn["state"] for turn in office.turns()}
    assert (states[str(broken.id)], states[str(sound.id)]) == ("running", "queued")


def test_a_folder_of_files_is_kept_from_commands_like_the_data_folder(boss, profile, settings, tmp_path):
    settings.PRIVATE_FOLDERS = [settings.DATA_DIR, tmp_path / "files"]
    refusal = boss.refused("PATCH", f"profiles/{profile.id}", sandbox_environment=[str(tmp_path)])
    assert "Yaoyao's own data" in refusal["message"]


def test_a_missing_files_folder_is_an_outage_with_its_cause(office, model, clock, settings):
    file, away = office.upload("a.txt", "Text"), settings.MEDIA_ROOT.with_name("unmounted")
    office.client.raise_request_exception = False
    model.will("Lead", call("read_file", path="a.txt"))
    office.say("Read it")
    settings.MEDIA_ROOT.rename(away)
    try:
        office.work()
        upload = office.send_file(f"topics/{office.topic}/files", "b", "B")
        for answer in (upload, office.send("GET", f"artifacts/{file['id']}/content"), office.send("GET", "/readyz")):
            assert (answer.status_code, "files folder is missing" in answer.text) == (503, True)
        assert not settings.MEDIA_ROOT.exists()
    finally:
        away.rename(settings.MEDIA_ROOT)
    office.wait(clock, 10)
    assert (model.results("Lead")[0]["content"], office.send("GET", "/readyz").status_code) == ("Text", 200)


def test_a_read_only_files_folder_is_an_outage_with_its_cause(office, settings, shared_folder):
    settings.MEDIA_ROOT, user = shared_folder, os.geteuid()
    office.upload("a.txt", "Text")
    assert office.send("GET", "/readyz").status_code == 200
    shared_folder.chmod(0o555)
    os.seteuid(user or 65534)  # No mode keeps root from writing.
    try:
        with pytest.raises(StorageUnavailable, match="may not write"):
            storage.store(ContentFile(b"More"))
        answer = office.send("GET", "/readyz")
    finally:
        os.seteuid(user)
    assert (answer.status_code, "may not write" in answer.json()["cause"]) == (503, True)
