import json
import os
import shutil
import stat
from zipfile import ZipFile

import pytest

from tests.released.record import FOLDERS
from tests.support.model import checked, finish, write
from tests.support.rest import eventually
from tests.support.server import Server
from tests.support.services import new_database

KEY = "sk-kept-in-the-backup"


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    shutil.copytree(min(FOLDERS.iterdir()), folder / "data")
    assert Server(folder / "data", may_fork=True).command("backup", "backup.zip").returncode == 0
    return folder / "backup.zip"


def test_a_backup_in_mid_goal_moves_to_postgresql_under_another_key_and_goes_on(server, model, postgres, tmp_path):
    server.variables["YAOYAO_MODEL_API_KEY"] = KEY
    model.will("Lead", write("a.md", "text"), model.hold(), finish())
    api = server.start().api
    upload = api.upload("销售.csv", b"a,b\n1,2\n")
    api.deliver("Report", checked("a.md"))
    eventually(lambda: len(model.requests) == 2)
    assert server.command("backup", "backup.zip").returncode == 0
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600
    assert "backup.zip exists" in server.command("backup", "backup.zip").stderr
    assert "Another Yaoyao server" in server.command("restore", "backup.zip", "--replace").stderr
    server.kill()

    shutil.rmtree(server.folder)
    server.variables = {"DATABASE_URL": new_database(postgres), "YAOYAO_SECRET_KEY": "another key"}
    assert server.command("restore", "backup.zip").returncode == 0
    server.start()
    assert (api.outcome()["status"], api.read(upload)) == ("completed", "a,b\n1,2\n")
    assert (api.files(), model.requests[-1].headers["authorization"]) == (
        [("a.md", 1), ("销售.csv", 1)],
        f"Bearer {KEY}",
    )
    api.assert_events_add_up()

    elsewhere = Server(tmp_path / "elsewhere", may_fork=True, **server.variables)
    assert "Stop every web server" in elsewhere.command("restore", "backup.zip", "--replace").stderr


def rewritten(change):
    def damage(source, target):
        with ZipFile(source) as old, ZipFile(target, "w") as new:
            entries = {name: old.read(name) for name in old.namelist()}
            manifest = json.loads(entries.pop("manifest.json"))
            change(entries, manifest, next(name for name in entries if name.startswith("files/")))
            for name, content in {**entries, "manifest.json": json.dumps(manifest)}.items():
                new.writestr(name, content)

    return damage


def flip_a_bit(source, target):
    content = bytearray(source.read_bytes())
    content[len(content) // 3] ^= 1
    target.write_bytes(content)


DAMAGES = {
    "cut off": lambda source, target: target.write_bytes(source.read_bytes()[:-200]),
    "a flipped bit": flip_a_bit,
    "another file": rewritten(lambda entries, manifest, file: entries.update({file: b"other"})),
    "an unlisted gap": rewritten(lambda entries, manifest, file: (entries.pop(file), manifest["sha256"].pop(file))),
    "a later release": rewritten(lambda entries, manifest, file: manifest.update(format=99)),
}


@pytest.mark.sqlite
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_backup_is_refused_before_anything_is_overwritten(server, backup, damage, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in server.folder.rglob("*") if path.suffix in {".sqlite3", ".key"}}

    DAMAGES[damage](backup, tmp_path / "damaged.zip")
    before = contents()
    refusal = server.command("restore", "damaged.zip", "--replace")
    assert (refusal.returncode, "Nothing was changed" in refusal.stderr) == (2, True), refusal.stderr
    assert (contents(), list(server.folder.glob("files/*"))) == (before, [])


def test_data_is_replaced_only_when_asked_and_a_lost_file_is_told(server, backup):
    assert "Add --replace" in server.command("restore", backup).stderr
    assert server.command("restore", backup, "--replace").returncode == 0
    lost = min(server.folder.glob("files/??/*"))
    lost.write_bytes(b"rotten")
    good = shutil.copy(backup, server.folder.parent / "good.zip")
    assert "good.zip was kept" in server.command("backup", good, "--replace").stderr
    assert good.read_bytes() == backup.read_bytes()
    partial = server.command("backup", "partial.zip")
    assert (partial.returncode, lost.name in partial.stderr) == (1, True)
    restored = server.command("restore", "partial.zip", "--replace")
    assert (restored.returncode, "It lacks 1 more" in restored.stderr) == (0, True)


def test_a_backup_under_the_wrong_secret_key_says_so(new_server):
    shutil.copytree(min(FOLDERS.iterdir()), new_server.folder, ignore=shutil.ignore_patterns("secret.key"))
    keyless = new_server.command("backup", "keyless.zip")
    assert (keyless.returncode, "does not open the saved API keys" in keyless.stderr) == (1, True)


def test_a_mistyped_data_folder_is_announced_or_refused_and_costs_no_backup(new_server, backup, tmp_path):
    good = shutil.copy(backup, tmp_path / "good.zip").read_bytes()
    for reading in (["backup", "good.zip", "--replace"], ["token", "ada"], ["doctor"]):
        done = new_server.command(*reading)
        assert (done.returncode > 0, f"no Yaoyao installation in {new_server.folder}" in done.stdout + done.stderr) == (
            True,
            True,
        )
    assert not new_server.folder.exists()
    assert f"new installation in {new_server.folder}" in new_server.command("user", "add", "ada").stderr
    assert "new installation" not in new_server.command("user", "add", "bea").stderr
    assert "another installation" in new_server.command("backup", "good.zip", "--replace").stderr
    assert (tmp_path / "good.zip").read_bytes() == good

    assert new_server.command("restore", "good.zip", "--replace").returncode == 0
    assert new_server.command("backup", "good.zip", "--replace").returncode == 0


def test_a_killed_backup_leaves_no_copy_of_the_database(new_server, tmp_path):
    shutil.copytree(min(FOLDERS.iterdir()), new_server.folder)
    (tmp_path / "backups/.yaoyao-earlier1").mkdir(parents=True)
    (tmp_path / "backups/.yaoyao-earlier1/yaoyao.sqlite3").write_text("Left by a power cut")
    # The backup waits for ever at a file that is a pipe.
    for blob in list(new_server.folder.glob("files/??/*")):
        blob.unlink()
        os.mkfifo(blob)
    new_server.launch("backup", "backups/backup.zip")
    eventually(lambda: [one for one in tmp_path.glob("backups/*/yaoyao.sqlite3") if "earlier" not in str(one)])
    new_server.kill()
    eventually(lambda: not list((tmp_path / "backups").iterdir()))
