"""Three whole jobs. Only the model is scripted, and what it writes comes from what the tools gave it."""

import hashlib
import json
import re
import subprocess
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pytest
from PIL import Image

from tests.support.environments import environment_with
from tests.support.model import assign, call, checked, finish, meanwhile, set_criteria, write
from tests.support.sales import sales
from yaoyao.cli.folders import as_upload

PRICES = {"腾讯云": 1200, "阿里云": 1350, "百度云": 980, "火山引擎": 1100, "华为云": 1500, "Milvus": 700}


def delivered(goal):
    assert goal["status"] == "completed", goal["reason"]
    return {file["path"]: file for file in goal["artifacts"]}


@pytest.mark.system
@pytest.mark.postgres_is_enough
def test_research_on_the_web_with_a_change_halfway_and_one_after(office, model, site, configure):
    pages = {name: site.page(f"/{n}", name, f"每月 {price} 元") for n, (name, price) in enumerate(PRICES.items())}
    site.finds(*list(pages.values())[:5])
    never_opened = site.page("/benchmark", "评测", "无人读过")
    configure(tools={"fetch_url": "allow"}, private_hosts=[site.host], search="searxng", search_url=site.url)

    def open_results(request):
        return [call("fetch_url", url=hit["url"]) for hit in request.results[-1]["results"]]

    def price_table(request):
        read = [one for one in request.results if "title" in one]
        rows = [f"{one['title']},{re.search('每月 (.+) 元', one['content'])[1]},{one['url']}" for one in read]
        return write("价格表.xlsx", "\n".join(["产品,月费,来源", *rows]))

    def report(words, *more):
        def from_the_table(request):
            rows = [line.split(",") for line in request.results[0]["content"].splitlines()[2:]]
            lines = [f"- {name}每月{price}元，见[官网]({url})。" for name, price, url in rows]
            return write("报告.docx", "\n".join(["# 对比", *lines, "# 结论", "各有所长。" * words, *more]))

        return [call("read_file", path="价格表.xlsx"), from_the_table, "写好了"]

    table = checked("价格表.xlsx", columns=["产品", "月费"], min_rows=5, sources_fetched=True)
    text = checked("报告.docx", headings=["对比", "结论"], sources_fetched=True)
    plan = [assign("Researcher", "价格", table), assign("Writer", "报告", text, after=["价格"])]
    with_milvus = checked("价格表.xlsx", contains=["Milvus"], min_rows=6)
    redo = call(
        "workspace_update_assignment",
        assignmentId="价格",
        reason="再加上 Milvus",
        acceptanceCriteria=[table, with_milvus],
    )
    model.will("Lead", [set_criteria(table, text), *plan], "已分配")
    model.will("Lead", [set_criteria(table, text, checked("报告.docx", contains=["Milvus"])), redo], "已调整")
    model.will("Lead", finish())
    model.will("Researcher", call("web_search", query="国内 向量数据库"), open_results, price_table)
    model.will("Researcher", meanwhile(lambda: office.say("再加上 Milvus"), "查好了"))
    model.will("Researcher", [call("fetch_url", url=url) for url in pages.values()], price_table, "加上了")
    model.will("Writer", *report(600, f"另见 {never_opened}"), *report(600))

    office.deliver("调研国内五家向量数据库，给我一份对比报告和一张价格表")
    first = delivered(office.outcome())
    (sent_back,) = office.messages(outcome="sent_back")
    assert f"报告.docx cites pages that no one fetched for this goal: {never_opened}." in sent_back["text"]
    sheet = openpyxl.load_workbook(BytesIO(office.bytes_of(first["价格表.xlsx"]))).active
    assert {name: price for name, price, _url in list(sheet.values)[1:]} == PRICES
    assert office.goal()["notes"] == []

    short = checked("报告.docx", max_words=2100, contains=["Milvus"])
    shorten = [call("workspace_resume_team_task"), assign("Writer", "压缩", short, text)]
    model.will("Lead", shorten, "好的", finish())
    model.will("Writer", report(50)[0], call("read_file", path="报告.docx"), *report(400)[1:])
    office.say("太长了，压缩到两页")
    second = delivered(office.outcome())
    assert (first["报告.docx"]["version"], second["报告.docx"]["version"]) == (2, 3)
    assert office.bytes_of(first["报告.docx"]) != office.bytes_of(second["报告.docx"])

    with ZipFile(BytesIO(office.download(f"{office.goal_path}/archive"))) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        hashes = {path: hashlib.sha256(archive.read(path)).hexdigest() for path in second}
    assert {file["path"]: file["sha256"] for file in manifest["artifacts"]} == hashes
    assert [one["verified_by"] for one in manifest["criteria"]] == [
        "reviewer",
        "check",
        "check",
        "check",
        "reviewer",
        "check",
    ]


def test_a_feature_in_a_repository_is_sent_back_by_its_tests_and_delivered_as_a_patch(
    office, model, configure, bubblewrap, shared_folder, tmp_path
):
    environment = environment_with(shared_folder, "idna")
    configure(sandbox_environment=[str(environment)])

    repository = tmp_path / "links"
    files = {
        ".gitignore": "*.log\n",
        "debug.log": "noise",
        "links/__init__.py": "",
        "links/hosts.py": "import idna\n\n\ndef to_ascii(host):\n    return idna.encode(host).decode()\n",
        "tests/__init__.py": "",
        **{f"links/rules/rule_{n}.py": f"WEIGHT = {n}\n" for n in range(296)},
    }
    for path, content in files.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_text(content)
    upload = office.upload(*as_upload(repository))
    assert upload["imported"] == 300

    tests = "python -m unittest"
    new_test = (
        "import unittest\n\nfrom links.hosts import to_unicode\n\n\nclass Hosts(unittest.TestCase):\n"
        "    def test_to_unicode(self):\n        self.assertEqual(to_unicode('xn--fsq.test'), '例.test')\n"
    )

    def add_it_wrongly(request):
        path = request.results[-1]["matches"][0].partition(":")[0]
        wrong = "def to_unicode(host):\n    return host\n\n\ndef to_ascii"
        return [call("edit_file", path=path, old="def to_ascii", new=wrong), write("tests/test_hosts.py", new_test)]

    def mend_it(request):
        assert "AssertionError: 'xn--fsq.test' != '例.test'" in request.task
        mend = call("edit_file", path="links/hosts.py", old="return host", new="return idna.decode(host)")
        return [mend, call("run_command", command=f"{tests} 2>&1 | tee run.log")]

    model.will("Lead", assign("Writer", "Feature", {"text": "Tests pass", "check": {"command": tests}}), "Assigned")
    model.will("Lead", finish())
    model.will("Writer", call("search_files", text="def to_ascii"), add_it_wrongly, "All tests pass", mend_it)
    office.deliver("Add to_unicode", attachments=[upload["id"]], expects="code", command=tests)
    goal = office.outcome()

    assert sorted(delivered(goal)) == ["changes.patch", "links/hosts.py", "tests/test_hosts.py"]
    assert goal["assignments"][0]["attempts"] == 2
    assert model.results("Writer")[-1]["output"].endswith("OK")
    subprocess.run(
        ["git", "apply"], input=office.bytes_of(delivered(goal)["changes.patch"]), cwd=repository, check=True
    )
    ran = subprocess.run([environment / "bin/python", "-m", "unittest"], cwd=repository, capture_output=True, text=True)
    assert (ran.returncode, "Ran 1 test" in ran.stderr) == (0, True)


@pytest.mark.system
@pytest.mark.postgres_is_enough
def test_a_large_gbk_table_becomes_a_summary_and_a_chart(office, model, chinese_font):
    content, cents = sales(20 * 1024 * 1024)
    upload = office.upload("销售.csv", content)

    def summarise(request):
        (outline,) = request.results[-1]["tables"]
        assert (outline["rows"], len(outline["sample"])) == (content.count(b"\n") - 1, 5)
        region, amount = outline["columns"][2], outline["columns"][5]
        sql = f"SELECT {region}, sum({amount}) AS 销售额 FROM t GROUP BY 1 ORDER BY 2 DESC"
        return [
            call("write_table", path="汇总.xlsx", source="销售.csv", sql=sql),
            call("write_chart", path="图表.png", source="汇总.xlsx", sql="SELECT * FROM t", title="各地区销售额"),
            call("query_table", path="汇总.xlsx", sql="SELECT sum(销售额) FROM t"),
        ]

    model.will("Lead", call("read_file", path="销售.csv"), summarise, finish())
    criteria = [checked("汇总.xlsx", columns=["地区", "销售额"], min_rows=5), checked("图表.png")]
    office.deliver("按地区汇总销售额，并画图", *criteria, attachments=[upload["id"]])
    files = delivered(office.outcome())

    sheet = openpyxl.load_workbook(BytesIO(office.bytes_of(files["汇总.xlsx"]))).active
    assert list(sheet.values)[1:] == [(region, total / 100) for region, total in cents.most_common()]
    assert model.results("Lead")[-1]["rows"] == [[cents.total() / 100]]
    assert Image.open(BytesIO(office.bytes_of(files["图表.png"]))).size == (1440, 756)
    assert max(len(json.dumps(request.body)) for request in model.requests) < 30_000
