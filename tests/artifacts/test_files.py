from urllib.parse import quote

import pytest

from tests.support.model import call, write
from tests.support.office import use


@pytest.mark.parametrize(
    ("given", "real"),
    [("./a/../report.md", "report.md"), ("/path/to/report.md", "path/to/report.md"), ("a\\b.md", "a/b.md")],
)
def test_a_path_is_normalised_and_the_result_gives_the_real_one(office, model, given, real):
    model.will("Lead", write(given, "text"))
    office.say("write")
    office.work()
    assert model.results("Lead")[0]["path"] == real
    assert office.files() == [(real, 1)]


@pytest.mark.parametrize(("path", "code"), [("../../x", "bad_path"), ("a/", "bad_path"), ("a.xls", "not_text")])
def test_a_bad_path_is_refused(office, path, code):
    office.say("write")
    assert use(office.claim(), write(path, "text"))["code"] == code
    assert office.files() == []


def test_writes_make_versions_and_a_delete_keeps_them(office):
    office.say("write")
    lead = office.claim()
    use(lead, write("a.md", "one two"))
    use(lead, write("a.md", "one two"))
    assert use(lead, call("edit_file", path="a.md", old="o", new="0"))["code"] == "edit_mismatch"
    assert use(lead, call("edit_file", path="a.md", old="two", new="2"))["version"] == 2
    assert use(lead, call("delete_file", path="a.md"))["ok"]

    assert use(lead, call("list_files"))["files"] == []
    assert use(lead, call("read_file", path="a.md"))["code"] == "no_such_file"
    deletion, second, first = office.all(f"topics/{office.topic}/files")
    assert (office.read(first), office.read(second), deletion["deleted"]) == ("one two", "one 2", True)
    assert office.refused("GET", f"artifacts/{deletion['id']}/content")["status"] == 404


def test_a_member_cannot_overwrite_a_version_that_it_has_not_seen(office):
    office.say("@Writer @Researcher write")
    writer, researcher = office.claim(), office.claim()
    use(writer, write("a.md", "first"))
    assert use(researcher, write("a.md", "mine"))["code"] == "unseen_version"
    assert use(researcher, call("delete_file", path="a.md"))["code"] == "unseen_version"

    use(researcher, call("read_file", path="a.md"))
    use(writer, write("a.md", "second"))
    assert use(researcher, write("a.md", "mine"))["code"] == "unseen_version"
    use(researcher, call("read_file", path="a.md"))
    assert use(researcher, write("a.md", "merged"))["version"] == 3


def test_an_agent_reads_a_text_attachment_in_any_usual_encoding(office, model):
    upload = office.upload("名单.csv", "姓名,金额\n张三,12\n".encode("gbk"))
    model.will("Lead", call("read_file", path="名单.csv"))
    office.say("看看", attachments=[upload["id"]])
    office.work()
    assert "名单.csv" in model.asked("Lead")[0].task
    assert model.results("Lead")[0]["content"] == "姓名,金额\n张三,12\n"


def test_a_download_keeps_its_name_and_can_never_run_as_a_page(office):
    upload = office.upload("季度 报告.html", "<script>alert(1)</script>")
    response = office.send("GET", f"artifacts/{upload['id']}/content", Accept="text/html")
    assert response["Content-Disposition"] == f"attachment; filename*=utf-8''{quote('季度 报告.html')}"
    assert response["Content-Type"] == "application/octet-stream"
    response.close()
    source = office.browser().get(f"/files/{upload['id']}?view=text").text
    assert "&lt;" in source
    assert "<script" not in source


@pytest.mark.parametrize(("size", "status"), [(1001, 400), (200_000, 413)])
def test_an_upload_past_the_limit_is_refused_by_name(office, limit, size, status):
    limit(max_upload_bytes=1000)
    response = office.send_file(f"topics/{office.topic}/files", "a.txt", b"x" * size)
    assert response.status_code == status
    assert "YAOYAO_MAX_UPLOAD_BYTES" in response.json()["message"]
    assert office.files() == []


def test_a_topic_holds_only_so_many_files(office, limit):
    limit(max_topic_files=1)
    office.say("write")
    lead = office.claim()
    assert use(lead, write("a.md", "1"))["ok"]
    assert use(lead, write("a.md", "2"))["ok"]
    assert "YAOYAO_MAX_TOPIC_FILES" in use(lead, write("b.md", "3"))["message"]
