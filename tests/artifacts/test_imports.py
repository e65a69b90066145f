"""Zips and folders as the baseline."""

import random
import shlex
import stat
import subprocess
import uuid
import zlib
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from artifacts import archives
from artifacts.formats import patches
from teams.models import Topic
from tests.support.chats import direct_topic
from tests.support.documents import zipped
from tests.support.model import call, checked
from tests.support.stored import blobs
from yaoyao.cli.folders import as_upload, how_to_apply
from yaoyao.core.limits import LimitExceeded

PROJECT = {
    ".gitignore": "*.log\n!keep.log\nbuild/\n/.env\n",
    ".env": "SECRET=1",
    ".git/config": "[core]",
    "build/keep.log": "in an ignored folder",
    "keep.log": "kept",
    "run.log": "noise",
    "src/.env": "not the root's",
    "src/.gitignore": "generated.py",
    "src/app.py": "print(1)",
    "src/generated.py": "print(2)",
}
KEPT = [".gitignore", "keep.log", "src/.env", "src/.gitignore", "src/app.py"]


def test_a_zip_becomes_the_tree_without_what_git_ignores(office):
    link = ZipInfo("project/passwords")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    content = zipped({**{f"project/{path}": text for path, text in PROJECT.items()}, link: "../../passwords"})
    upload = office.upload("project.zip", content)
    assert (upload["imported"], upload["skipped"]) == (5, 6)
    office.upload("project.zip", content)
    assert office.files() == sorted((path, 1) for path in [*KEPT, "project.zip"])


def test_a_folder_leaves_its_ignored_files_and_links_on_the_machine(tmp_path):
    for path, text in PROJECT.items():
        (tmp_path / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / path).write_text(text)
    (tmp_path / "outside").write_text("private")
    (tmp_path / "project" / "link").symlink_to(tmp_path / "outside")
    name, content = as_upload(tmp_path / "project")
    assert len(ZipFile(BytesIO(content)).namelist()) == len(KEPT)
    assert (name, sorted(archives.read_zip(name, BytesIO(content)).entries)) == ("project.zip", KEPT)


def test_a_folder_inside_a_repository_follows_its_rules_and_takes_the_patch(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text(".env\ndata/\n")
    for path in ("backend/.env", "backend/a.py", "data/a.csv"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("1\n")
    assert ZipFile(BytesIO(as_upload(tmp_path / "backend")[1])).namelist() == ["tree/a.py"]
    assert ZipFile(BytesIO(as_upload(tmp_path / "data")[1])).namelist() == ["tree/a.csv"]
    (tmp_path / "changes.patch").write_bytes(patches.between("a.py", b"1\n", b"2\n"))
    subprocess.run(shlex.split(how_to_apply(tmp_path / "changes.patch", tmp_path / "backend")), check=True)
    assert (tmp_path / "backend/a.py").read_text() == "2\n"


def understated():
    """An entry that declares its first ten bytes, with their checksum."""
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "0" * 200_000)
        archive.filelist[0].file_size, archive.filelist[0].CRC = 10, zlib.crc32(b"0" * 10)
    return buffer.getvalue()


def bzip2_entry():
    entry = ZipInfo("a.txt")
    entry.compress_type = ZIP_BZIP2
    return entry


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.txt": "x", "../evil.txt": "x"}), "leaves its folder: ../evil.txt"),
        (zipped({"a\\..\\..\\evil.txt": "x"}), "leaves its folder"),
        (zipped({"/etc/evil.txt": "x"}), "leaves its folder"),
        (zipped({"big.txt": "0" * 200_000}), "YAOYAO_MAX_UNPACKED_BYTES"),
        (zipped({f"{n}.txt": "x" for n in range(11)}), "YAOYAO_MAX_TOPIC_FILES"),
        (zipped({"a": "x", "a/b": "x"}), "both a file and a folder"),
        (understated(), "does not open as a zip"),
        (zipped({bzip2_entry(): "x"}), "unusual compression"),
        (zipped({".gitignore": "*a" * 12 + "*b", "a" * 200: "x"}), "YAOYAO_QUERY_SECONDS"),
        (b"not a zip", "does not open as a zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_whole(office, limit, content, cause):
    limit(query_seconds=1, max_unpacked_bytes=100_000, max_topic_files=10)
    response = office.send_file(f"topics/{office.topic}/files", "a.zip", content)
    assert cause in response.json()["message"]
    assert office.files() == []


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, "-C", folder, *arguments], stderr=subprocess.PIPE)


@pytest.mark.parametrize("how", ["command line", "zipped with .git", "git archive"])
def test_a_tracked_file_is_imported_though_gitignore_matches_it(office, tmp_path, how):
    folder = tmp_path / "project"
    (folder / "build").mkdir(parents=True)
    for path, text in {".gitignore": "*.log\nbuild/", "build/kept.py": "1", "kept.log": "2", "noise.log": "3"}.items():
        (folder / path).write_text(text)
    git(folder, "init")
    git(folder, "add", "--force", ".gitignore", "build/kept.py", "kept.log")
    git(folder, "commit", "-m", "First")
    everything = {str(path.relative_to(tmp_path)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    made = {"command line": as_upload(folder)[1], "git archive": git(folder, "archive", "--format=zip", "HEAD")}
    office.upload("project.zip", made.get(how) or zipped(everything))
    assert [path for path, _version in office.files()] == [".gitignore", "build/kept.py", "kept.log", "project.zip"]


@pytest.mark.parametrize("last", [{"taken/a.txt": "A file cannot be a folder"}, {"b.txt": "B", "c.txt": "C"}])
def test_a_zip_that_is_refused_leaves_nothing_on_disk(office, limit, last):
    office.upload("taken", "A file")
    limit(max_topic_files=8)
    before, content = blobs(), zipped({**{f"{n}.txt": uuid.uuid4().hex for n in range(5)}, **last})
    answer = office.send_file(f"topics/{office.topic}/files", "a.zip", content)
    assert (answer.status_code in {400, 409}, blobs(), office.files()) == (True, before, [("taken", 1)])


def test_what_would_be_skipped_counts_towards_no_limit(office, limit):
    limit(max_topic_files=5, max_unpacked_bytes=1000)
    content = zipped({"a.js": "1", **{f"node_modules/p/{n}.js": "x" * 500 for n in range(50)}})
    assert office.upload("app.zip", content)["imported"] == 1


def test_a_large_zip_is_read_in_a_child_process_with_the_same_result(office, limit):
    large = random.Random(1).randbytes(1_200_000)
    content = zipped({**{f"project/{path}": text for path, text in PROJECT.items()}, "project/大.bin": large})
    assert office.upload("project.zip", content)["skipped"] == 5
    assert ({path for path, _ in office.files()}, office.bytes_of(office.newest("大.bin"))) == (
        {*KEPT, "大.bin", "project.zip"},
        large,
    )
    limit(max_topic_files=3)
    with pytest.raises(LimitExceeded, match="YAOYAO_MAX_TOPIC_FILES"):
        archives.read_zip("project.zip", BytesIO(content))


def test_a_repository_goes_along_with_a_task_in_batches_and_not_with_one_that_is_refused(office, model):
    chat = direct_topic(office)
    file = office.upload("repo.zip", zipped({f"{n}.txt": "Text" for n in range(45)}), chat)
    task = {"teamId": office.team["id"], "title": "Tidy", "content": "Tidy it"}
    impossible = [checked("a.md", min_words=9, max_words=1)]
    starts = [call("workspace_start_team_task", **task, acceptanceCriteria=one) for one in (impossible, [])]
    model.will("Lead", *starts)
    office.say("Have the team tidy it", chat, attachments=[file["id"]])
    with CaptureQueriesContext(connection) as queries:
        office.one_turn()
    statements = (query["sql"] for query in queries)
    assert max(sql.count(".txt") for sql in statements if sql.startswith('INSERT INTO "artifacts_artifact"')) == 20
    (topic,) = Topic.objects.filter(title="Tidy")
    assert (len(model.refusals("Lead")), topic.goal.uploads().count()) == (1, 45)


def test_a_folder_whose_name_ends_in_git_keeps_its_own_rules(office):
    office.upload("two.zip", zipped({"a.py": "1", "site.git/.gitignore": ".env", "site.git/.env": "SECRET=1"}))
    assert [path for path, _version in office.files()] == ["a.py", "site.git/.gitignore", "two.zip"]
