"""An agent forms teams, starts their goals, and brings the results back."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from tests.runtimes.conftest import says
from tests.support.chats import direct_topic
from tests.support.model import REVIEWER, assign, call, checked, finish, ruling, set_criteria, write
from tests.support.office import use
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.demo.endpoint import Call, Say
from yaoyao.worker import sweep

CREATE = call("workspace_create_agent", name="分析师", instructions="分析数据")
FORM = call("workspace_create_team", name="调研群", memberIds=["Researcher", "分析师"])
START = call("workspace_start_team_task", teamId="调研群", title="项目调研", content="完成项目调研")
DELIVER = [write("report.md", "调研的结论"), finish()]


@pytest.fixture
def chat(office):
    """The office, talking in its direct chat with the lead."""
    office.topic = direct_topic(office)
    return office


@pytest.fixture
def lead(chat):
    chat.say("Form a team")
    return chat.claim()


def returned(office):
    return [message for message in office.messages(kind="result") if message["task"]]


def test_forming_a_team_makes_members_and_a_team_but_no_goal(chat, model):
    model.will("Lead", [call("workspace_list_sources"), call("workspace_list_agents")], [CREATE, FORM], "建好了")
    says(chat, "建一个调研群，优先复用已有成员，先不执行任务。")
    sources, agents, *_made = model.results("Lead")
    assert [one["name"] for one in sources["sources"] + agents["agents"]] == ["default", "Lead", "Researcher", "Writer"]
    (analyst,), (team,) = chat.all("agents?name=分析师"), chat.all("teams?name=调研群")
    assert (analyst["can_manage_team"], analyst["created_by"]) == (False, chat.agents["Lead"])
    assert team["lead"] == chat.agents["Lead"]
    assert set(team["members"]) == {chat.agents["Lead"], chat.agents["Researcher"], analyst["id"]}
    assert chat.all("goals") == chat.messages(team["default_topic"]) == []


def test_the_result_returns_once_per_generation_and_starts_nothing(chat, model):
    upload = chat.upload("brief.txt", "背景")
    model.will("Lead", [CREATE, FORM, START], "请到调研群查看", call("read_file", path="brief.txt"), DELIVER)
    chat.say("帮我完成项目调研", attachments=[upload["id"]])
    chat.work()
    assert "Started, not finished" in model.results("Lead")[2]["next"]
    assert model.results("Lead")[3]["content"] == "背景"
    sweep(sole_worker_restarted=True)
    chat.work()
    (goal,), (card,) = chat.all("goals"), returned(chat)
    assert (goal["status"], card["task"], card["attachments"]) == ("completed", goal["topic"], goal["artifacts"])
    assert len(chat.turns()) == 1

    shorter = [write("report.md", "简短的结论"), finish()]
    model.will("Lead", [call("workspace_get_team_task"), call("workspace_resume_team_task")], "好的", shorter)
    says(chat, "太长了")
    assert chat.get(f"goals/{goal['id']}")["criteria"][-1]["text"] == "太长了"
    assert [chat.read(card["attachments"][0]) for card in returned(chat)] == ["调研的结论", "简短的结论"]


def test_a_goal_that_needs_the_person_says_so_in_the_first_chat_and_returns_when_it_ends(chat, model):
    model.will("Lead", [CREATE, FORM, START], "Started", write("report.md", "调研的结论"))
    model.will(REVIEWER, ruling("cannot_tell"))
    says(chat, "帮我完成项目调研")
    assert (returned(chat), len(chat.messages(outcome="waiting"))) == ([], 1)
    chat.post(f"goals/{chat.all('goals')[0]['id']}/confirm", expected_revision=1, index=0)
    assert [card["outcome"] for card in returned(chat)] == ["completed"]


def test_a_person_amends_the_goal_from_the_first_chat(chat, model):
    model.will("Lead", [CREATE, FORM, START], "Started", assign("Researcher", "Facts"), "Assigned")
    model.will("Researcher", call("ask_user", question="Which?"))
    says(chat, "帮我完成项目调研")
    amend = [set_criteria("Milvus"), call("workspace_get_team_task"), set_criteria("Milvus", expectedRevision=1)]
    model.will("Lead", amend, "好的")
    says(chat, "再加上 Milvus")
    stale, task, revised = model.results("Lead")[-3:]
    assert (stale["code"], task["openQuestions"], revised["revision"]) == ("stale_revision", ["Which?"], 2)
    assert "[1] Milvus" in model.turns_of("Lead")[-1].task


def test_the_lead_upgrades_the_current_topic_but_only_once(office, model):
    start = call("workspace_start_team_task", title="Report", content="Write a report")
    model.will("Lead", start, DELIVER, start)
    says(office, "Please deliver a report")
    says(office, "And another")
    (goal,) = office.all("goals")
    assert (goal["topic"], goal["status"], returned(office)) == (office.topic, "completed", [])
    assert model.refusals("Lead")[0]["code"] == "already_exists"


def test_only_a_persons_message_starts_a_goal(chat, model):
    again = call("workspace_start_team_task", teamId="Starter team", title="More", content="More")
    model.will("Lead", [CREATE, FORM, START], "Started", again, "Done", again)
    says(chat, "帮我完成项目调研")
    model.will("Writer", "@Lead start something")
    chat.say("@Writer hello", topic=chat.team["default_topic"])
    chat.work()
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["person_must_ask"] * 2
    assert len(chat.all("goals")) == 1


def test_get_team_task_shows_the_last_20_messages(office, model):
    office.deliver()
    for number in range(25):
        office.say(f"Note {number}")
    shown = use(office.claim(), call("workspace_get_team_task"))["messages"]
    assert shown == [f"ada: Note {number}" for number in range(5, 25)]


def test_a_repeated_create_under_a_new_request_id_points_to_the_first(chat, lead):
    for create in (CREATE, FORM, START):
        first, again = use(lead, create), use(lead, create)
        assert again["code"] == "already_exists"
        assert first.get("id", first.get("goalId")) in again["message"]


def test_a_receipt_outlives_its_turn_and_a_restart(chat, lead):
    create = call("workspace_create_agent", **CREATE.arguments, requestId=str(uuid.uuid4()))
    first = use(lead, create)
    sweep(sole_worker_restarted=True)
    connections.close_all()
    successor = chat.claim()
    assert use(successor, create) == first
    assert use(successor, Call(create.name, {**create.arguments, "name": "Other"}))["code"] == "request_id_reused"


def test_a_tool_call_that_is_sent_again_under_its_id_runs_once(chat, model):
    other = {"name": "Other", "instructions": "Else"}
    calls = [Call(CREATE.name, arguments, id="call_0") for arguments in (CREATE.arguments, CREATE.arguments, other)]
    model.will("Lead", *(Say(calls=[one]) for one in calls))
    says(chat, "Create them")
    first, again, third = model.requests[-1].results
    assert (first["ok"], again, third["name"]) == (True, first, "Other")


def at_once(lead, calls):
    def run(item):
        try:
            return use(lead, *item)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(run, calls))


def test_twenty_concurrent_calls_with_one_request_id_create_one_object(chat, lead):
    results = at_once(lead, [(CREATE, uuid.uuid4())] * 20)
    assert {json.dumps(result, sort_keys=True) for result in results} == {json.dumps(results[0], sort_keys=True)}
    assert (results[0]["ok"], len(chat.all("agents"))) == (True, 4)


@pytest.mark.parametrize(
    ("cap", "value", "tool", "more"),
    [
        ("max_workspace_agents", 5, "workspace_create_agent", {"instructions": "x"}),
        ("max_teams_per_lead", 3, "workspace_create_team", {"memberIds": ["Writer"]}),
        ("max_workspace_calls_per_turn", 2, "workspace_create_agent", {"instructions": "x"}),
    ],
)
def test_twenty_different_calls_at_the_edge_of_a_cap_never_pass_it(chat, lead, limit, cap, value, tool, more):
    limit(**{cap: value})
    results = at_once(lead, [(call(tool, name=f"New {number}", **more),) for number in range(20)])
    assert sum(result["ok"] for result in results) == 2
    assert all(cap.upper() in result["message"] for result in results if not result["ok"])


def test_bad_arguments_get_a_precise_refusal_and_change_nothing(chat, outsider, model, lead):
    chat.post("agents", name="writer")
    hidden = save_profile(None, None, name="hidden", model="m", base_url=model.url, for_everyone=False)
    before = chat.snapshot()
    new = CREATE.arguments
    for attempt, code, words in [
        (call(CREATE.name, **new, canManageTeam=True), "bad_arguments", "canManageTeam: unknown field"),
        (call(CREATE.name, **new, owner="eve"), "bad_arguments", "owner: unknown field"),
        (call("workspace_list_agents", token="secret"), "bad_arguments", "token: unknown field"),
        (call(CREATE.name, **new, requestId="1"), "bad_arguments", "UUID"),
        (call(CREATE.name, **new, profile=str(hidden.id)), "not_found", "“default”"),
        (call(FORM.name, name="T", memberIds=[outsider.agents["Writer"]]), "not_found", "no agent"),
        (call(FORM.name, name="T", memberIds=["Writer"]), "ambiguous_name", chat.agents["Writer"]),
        (call(FORM.name, name="T", memberIds=[]), "limit_exceeded", "at least 2 agents"),
        (call("workspace_update_team", teamId=outsider.team["id"], name="Mine"), "not_found", "no team"),
        (call("workspace_update_team", name="Mine"), "invalid", "teamId"),
    ]:
        result = use(lead, attempt)
        assert (result["code"], words in result["message"]) == (code, True), result
    assert chat.snapshot() == before


def test_an_agent_changes_only_its_own_idle_creations_and_idle_teams(chat, lead):
    def code(tool, **arguments):
        return use(lead, call(f"workspace_{tool}", **arguments)).get("code", "ok")

    use(lead, CREATE)
    team = use(lead, FORM)
    assert code("update_created_agent", agentId="Writer", name="Mine") == "not_your_creation"
    assert code("update_created_agent", agentId="分析师", instructions="New") == "ok"
    assert code("archive_created_agent", agentId="分析师") == "still_a_member"

    topic = chat.get(f"teams/{team['id']}")["default_topic"]
    chat.say("@分析师 hello", topic=topic)
    assert code("update_created_agent", agentId="分析师", name="Other") == "busy"
    assert code("update_team", teamId="调研群", rules="New") == "busy"
    chat.post(f"topics/{topic}/stop")
    assert code("update_team", teamId="调研群", memberIds=["Writer"], archived=True) == "ok"
    assert code("start_team_task", **START.arguments) == "archived"
    assert code("archive_created_agent", agentId="分析师") == "ok"
    assert "分析师" not in str(use(lead, call("workspace_list_agents")))
    assert code("update_team", teamId="调研群", archived=False) == "ok"
    assert use(lead, call("workspace_list_teams"))["teams"][1]["members"] == ["Lead", "Writer"]


def test_a_goal_in_a_direct_chat_is_out_of_reach_from_other_chats(chat):
    goal = chat.deliver("A private matter")
    chat.work()
    chat.say("Hello", topic=chat.team["default_topic"])
    lead = chat.claim()
    assert use(lead, call("workspace_get_team_task", goalId=goal["id"]))["code"] == "not_found"
    assert use(lead, call("workspace_list_teams"))["tasks"] == []


def test_a_goal_that_has_used_its_tokens_warns_waits_and_can_go_on(office, model, limit):
    limit(max_goal_tokens=5000)
    model.always("Lead", lambda request: write("a.md", str(request.step)))
    office.deliver("Report", checked("a.md"))
    goal = office.outcome()
    assert (goal["status"], "YAOYAO_MAX_GOAL_TOKENS" in goal["reason"]) == ("waiting", True)
    assert goal["usage"]["total_tokens"] < 5000 * 1.5
    assert sum("of its 5,000 tokens" in message["text"] for message in office.messages()) == 1
    model.always("Lead", finish())
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"


def test_an_endpoint_that_reuses_call_ids_loses_no_write(chat, model):
    writes = [Call("write_file", {"path": "a.md", "content": text}, id="call_0") for text in ("one", "two", "one")]
    model.will("Lead", *writes)
    says(chat, "Write")
    assert chat.read(chat.replies()[0]["attachments"][0]) == "one"


def test_a_goal_resumed_from_another_chat_gets_its_files_and_reports_there(chat, model):
    direct, chat.topic = chat.topic, chat.team["default_topic"]
    model.will("Lead", DELIVER)
    chat.deliver()
    chat.work()
    chat.topic = direct
    model.will("Lead", "Noted", call("workspace_resume_team_task", goalId="General"), "On it")
    model.will("Lead", call("read_file", path="new.txt"), finish(status="blocked"))
    chat.say("A file", attachments=[chat.upload("new.txt", "More facts")["id"]])
    chat.work()
    says(chat, "Work that in")
    assert model.results("Lead")[-1]["content"] == "More facts"
    assert [card["outcome"] for card in returned(chat)] == ["blocked"]


def test_with_two_goals_under_way_a_call_must_say_which_and_stop_reaches_both(chat, lead):
    for step in (CREATE, FORM, START, Call(START.name, {**START.arguments, "title": "Other"})):
        assert use(lead, step)["ok"]
    task = assign("Researcher", "Facts")
    assert use(lead, task)["code"] == "ambiguous_name"
    assert use(lead, Call(task.name, {**task.arguments, "goalId": "项目调研"}))["ok"]
    chat.post(f"topics/{chat.topic}/stop")
    assert [(goal["status"], len(goal["assignments"])) for goal in chat.all("goals")] == [
        ("cancelled", 0),
        ("cancelled", 1),
    ]


def test_no_goal_starts_in_a_team_that_the_turn_has_just_archived(office):
    office.say("Go")
    lead = office.claim()
    assert use(lead, call("workspace_update_team", archived=True))["ok"]
    assert use(lead, call("workspace_start_team_task", title="T", content="C"))["code"] == "archived"
