"""Building a team from requirements, through REST, the pages and an agent's tools."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from teams.composition.roles import ROLES
from teams.staffing.models import Keyword
from tests.support.documents import pdf, word
from tests.support.model import assign, call, checked
from tests.support.sockets import signed_in
from yaoyao.events.models import AuditEntry

SHOP = "# Shop\n\nBuild a shop with PostgreSQL, Redis, OAuth login and a dashboard. No Docker."
HOSPITAL = f"{SHOP} Webhooks, Kubernetes, unit tests. HIPAA applies."


def names(seats):
    return [seat["name"] for seat in seats]


def upload(office, name, content):
    return office.browser().post("/teams/from-requirements", {"file": SimpleUploadedFile(name, content)})


def test_a_composition_explains_itself_and_creates_nothing(office):
    before = office.snapshot()
    answer = office.post("compositions", text=SHOP)
    assert answer["classification"]["tier"] == "standard"
    hit = answer["classification"]["hits"][0]
    assert SHOP[hit["start"] : hit["end"]] == hit["text"] == "PostgreSQL"
    assert len(answer["composition"]["agents"]) == len(answer["members"]) == 6
    assert office.snapshot() == before
    assert office.post("compositions", text="")["classification"]["tier"] == "simple"


def test_a_chat_team_takes_the_first_eight_and_says_who_was_left_out(office):
    answer = office.post("compositions", text=HOSPITAL)
    assert (len(answer["composition"]["agents"]), len(answer["members"])) == (12, 8)
    assert names(answer["left_out"]) == ["QA engineer", "Compliance specialist", "Reliability engineer", "Data analyst"]


def test_a_team_reuses_fitting_agents_and_records_its_classification(office):
    dba = office.post("agents", name="DBA")["id"]
    team = office.post("teams/from-requirements", text=SHOP)
    assert (team["name"], team["lead"], dba in team["members"]) == ("Shop", office.agents["Lead"], True)
    (record,) = office.all(f"classifications?team={team['id']}")
    assert (record["kind"], record["classification"]["tier"]) == ("software", "standard")
    (file,) = office.all(f"topics/{team['default_topic']}/files")
    assert (office.read(file), file["is_upload"]) == (SHOP, True)

    security = office.all("agents?name=Security engineer")[0]
    assert (security["instructions"], security["can_manage_team"]) == (ROLES["ops-security"].instructions["en"], False)
    office.patch(f"agents/{security['id']}", name="Sam")
    again = office.post("teams/from-requirements", text=SHOP)
    assert (again["name"], set(again["members"])) == ("Shop 2", set(team["members"]))


def test_chinese_requirements_get_chinese_members_and_a_new_lead_may_not_manage_by_default(office):
    members = [{"type": "orch-planner"}, {"type": "eng-mobile"}]
    team = office.post("teams/from-requirements", text="开发一个记账小程序", members=members)
    lead = office.get(f"agents/{team['lead']}")
    assert (lead["name"], lead["can_manage_team"], len(team["members"])) == ("规划师", False, 2)


def test_a_refused_team_leaves_no_agents_behind(office, outsider):
    before = office.snapshot()
    stranger = [{"type": "eng-qa"}, {"type": "eng-api", "agent": outsider.agents["Lead"]}]
    assert office.refused("POST", "teams/from-requirements", text=SHOP, members=stranger)["status"] == 404
    everyone = [{"type": type} for type in ROLES]
    assert "MAX_TEAM_AGENTS" in office.refused("POST", "teams/from-requirements", text="", members=everyone)["message"]
    assert office.snapshot() == before


def test_patterns_belong_to_their_workspace_and_a_request_can_replace_them(office, outsider):
    def has_mobile(who, **more):
        return "Mobile engineer" in names(who.post("compositions", text="Build a HIPAA app", **more)["members"])

    path = f"patterns/{office.post('patterns', name='Apps', pattern='Always Flutter')['id']}"
    assert (has_mobile(office), has_mobile(office, org_patterns=[]), has_mobile(outsider)) == (True, False, False)
    assert {outsider.send(method, path, {}).status_code for method in ("GET", "PATCH", "DELETE")} == {404}
    assert "Mobile engineer" in office.browser().get("/patterns").text
    office.patch(path, pattern="Always Django")
    assert not has_mobile(office)
    office.browser().post(f"/{path}/remove")
    assert office.all("patterns") == []
    assert "org_patterns.0" in office.refused("POST", "compositions", text="", org_patterns=[{"x": 1}])["message"]


def test_an_admin_adds_keywords_for_everyone(office, boss):
    admin, add = boss.browser(), "/admin/staffing/keyword/add/"
    fields = {"group": "database_complexity", "name": "Dameng"}
    assert "cannot be a keyword" in admin.post(add, {**fields, "spellings": "without"}).text
    assert office.browser().post(add, fields).url.startswith("/admin/login")
    admin.post(add, {**fields, "spellings": "达梦，DM8"})

    def hits():
        return office.post("compositions", text="用达梦，即 dm8")["classification"]["hits"]

    assert [(hit["keyword"], hit["text"]) for hit in hits()] == [("dameng", "达梦")]
    admin.post(f"/admin/staffing/keyword/{Keyword.objects.get().id}/delete/", {"post": "yes"})
    assert hits() == []


def test_an_override_is_shown_and_audited(office, monkeypatch):
    monkeypatch.setenv("LOKI_COMPLEXITY", "complex")
    assert "forces the tier “complex”. By its text, this is “standard”" in upload(office, "a.md", SHOP.encode()).text
    entry = AuditEntry.objects.get(type="tier.overridden")
    assert (entry.actor_name, entry.data["tier"], entry.data["was"]) == ("ada", "complex", {"tier": "standard"})


def test_a_megabyte_is_classified_and_a_byte_more_is_refused(office):
    text = "字" * (1024 * 1024 // 3 - 1) + "Vue "
    assert office.post("compositions", text=text)["classification"]["features"]["ui_complexity"] == 1
    assert "YAOYAO_MAX_REQUIREMENTS_BYTES" in office.refused("POST", "compositions", text=f"{text}x")["message"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("需求.txt", "开发系统：使用数据库和缓存\r\n\r\n不做的事：\r\n- Kafka".encode("gbk")),
        ("a.MD", "Build with a database and a cache\n## Out of scope\nKafka".encode("utf-16")),
        ("a.docx", word("Build with a database and a cache", ("Out of scope", "Heading 1"), table=[["Kafka", "v2"]])),
        ("a.pdf", pdf("Build with a database", "and a cache. No Kafka.")),
    ],
    ids=["gbk", "utf-16", "word", "pdf"],
)
def test_every_kind_of_document_gives_the_same_hits(office, name, content):
    score = upload(office, name, content).context["score"]
    assert [[hit["keyword"] for hit in score[key]] for key in ("hits", "skipped")] == [
        ["database", "cache"],
        ["event stream"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", pdf(""), "If it is a scan"),
        ("locked.pdf", pdf("Redis", password="secret"), "locked with a password"),
        ("broken.docx", word("Redis")[:500], "does not open as Word"),
        ("bomb.docx", word("x" * 3_000_000), "YAOYAO_MAX_UNPACKED_BYTES"),
        ("long.docx", word("x" * 1_100_000), "YAOYAO_MAX_REQUIREMENTS_BYTES"),
        ("photo.png", b"\x89PNG", "holds no text"),
        ("blank.txt", b" \n", "Paste some requirements"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_cannot_be_read_names_the_cause(office, limit, name, content, cause):
    limit(max_unpacked_bytes=2_500_000)
    assert cause in upload(office, name, content).text


def test_the_text_stays_text_on_the_page(office):
    page = upload(office, "a.md", b"Build </textarea><script>alert(1)</script> with Redis").text
    assert "<script>alert" not in page
    assert ">Redis</mark>" in page


def test_an_agent_gets_a_suggestion_from_a_file_and_the_team_that_follows_is_recorded(office, model):
    dba = office.post("agents", name="DBA")["id"]
    office.upload("prd.docx", word(SHOP))
    model.will("Lead", call("workspace_suggest_team", text="prd.docx"), "Shall I?")
    office.say("Who do we need?")
    office.work()
    members = {one["type"]: one for one in model.results("Lead")[0]["members"]}
    assert members["eng-database"]["agentId"] == dba
    assert members["ops-security"]["instructions"]
    assert office.all("classifications") == []

    unrelated = call("workspace_create_team", name="Party", memberIds=["Writer"])
    model.will("Lead", unrelated, call("workspace_create_team", name="Shop", memberIds=["DBA"]))
    office.say("Yes")
    office.work()
    assert [one["team"] for one in office.all("classifications")] == [office.all("teams?name=Shop")[0]["id"]]


@pytest.mark.parametrize(("second", "cause"), [("eng-backend", "only one member"), ("eng-qa", "two roles")])
def test_no_member_vanishes_for_being_chosen_twice(office, second, cause):
    twice = [{"type": type, "agent": office.agents["Writer"]} for type in ("eng-backend", second)]
    refusal = office.refused("POST", "teams/from-requirements", text=SHOP, members=[{"type": "orch-planner"}, *twice])
    assert cause in refusal["message"]


def test_a_path_that_names_no_file_is_not_classified_as_prose(office, model):
    model.will("Lead", call("workspace_suggest_team", text="docs/prd.md"))
    office.say("Who do we need?")
    office.work()
    assert model.results("Lead")[0]["code"] == "no_such_file"


def test_when_work_keeps_coming_back_the_lead_hears_what_no_member_covers(office, model):
    office.patch(f"agents/{office.agents['Researcher']}", instructions="You tune PostgreSQL.")
    model.will("Lead", [assign("Writer", "Build it", checked("app.py")), assign("Researcher", "Notes")], "Assigned")
    office.deliver("Build an app with PostgreSQL and single sign-on")
    office.work()
    first, *_, last = (turn.task for turn in model.turns_of("Lead")[:3])
    assert "no member covers" not in first
    assert "no member covers: Security engineer (single sign on)." in last


def test_pasted_requirements_may_be_as_long_as_the_setting_allows(server):
    server.variables["YAOYAO_MAX_REQUIREMENTS_BYTES"] = "3000000"
    browser, _response = signed_in(server.start())
    form = {"text": (None, "x " * 1_400_000 + "Kafka"), "csrfmiddlewaretoken": (None, browser.cookies["yaoyao_csrf"])}
    response = browser.post("/teams/from-requirements", files=form, timeout=60)
    assert (response.status_code, "Create team" in response.text) == (200, True)
