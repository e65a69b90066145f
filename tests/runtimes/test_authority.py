"""Every tool, called by every caller that must not."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from django.db import transaction

from runtimes.tools import writing
from runtimes.tools.dispatch import TOOLS
from teams.models import Turn
from teams.turns.actions import turns
from tests.support.forms import OpenForm
from tests.support.model import assign, call, checked, http_error, meanwhile, write
from tests.support.office import run, use
from yaoyao.accounts import hooks
from yaoyao.accounts.actions.users import issue_token
from yaoyao.agents.actions.agents import update_agent
from yaoyao.agents.actions.profiles import save_profile
from yaoyao.agents.models import Agent, Profile
from yaoyao.events.models import Event, Receipt


@pytest.fixture
def targets(office, model):
    """A creation, an idle team, a running goal and an ended one, with a call of each tool that would succeed."""
    start = {"content": "Report", "teamId": "Busy"}
    model.will(
        "Lead",
        [
            call("workspace_create_agent", name="Made", instructions="x"),
            call("workspace_create_team", name="Idle", memberIds=["Writer"]),
            call("workspace_create_team", name="Busy", memberIds=["Writer", "Researcher"]),
            call("workspace_start_team_task", title="Ended", **start),
            call("workspace_start_team_task", title="Running", **start),
        ],
        "Started",
        call("workspace_finish_team_task", status="blocked", result="No"),
        [write("a.md", "The text"), assign("Researcher", "Handed in")],
        "Assigned",
        call("ask_user", question="Shall I?"),
    )
    office.say("Set up")
    office.work()
    made, idle, _busy, ended, running = (one.get("id") or one["goalId"] for one in model.results("Lead")[:5])
    (assignment,) = (one["id"] for one in office.get(f"goals/{running}")["assignments"])
    goal, which = {"goalId": running}, {"assignmentId": assignment}
    return {
        "list_sources": {},
        "list_agents": {},
        "list_teams": {},
        "suggest_team": {"text": "Build an app"},
        "create_agent": {"name": "New", "instructions": "x"},
        "create_team": {"name": "New", "memberIds": ["Researcher"]},
        "update_created_agent": {"agentId": made, "name": "Renamed"},
        "archive_created_agent": {"agentId": made},
        "update_team": {"teamId": idle, "rules": "New"},
        "start_team_task": {"teamId": idle, "title": "New", "content": "New"},
        "get_team_task": goal,
        "update_team_goal": {**goal, "expectedRevision": 1, "acceptanceCriteria": ["New"]},
        "assign_task": {**goal, "agentId": "Writer", "title": "New", "brief": "New"},
        "review_assignment": {**which, "decision": "accept", "review": "Fine"},
        "update_assignment": {**which, "reason": "New", "brief": "New"},
        "cancel_assignment": {**which, "reason": "No"},
        "finish_team_task": {**goal, "status": "blocked", "result": "No", "acceptanceRevision": 2},
        "resume_team_task": {"goalId": ended},
    }


def turn_of(office, name):
    office.say("Hello", topic=office.post(f"agents/{office.agents[name]}/chat")["default_topic"])
    return office.claim()


def switch_permission_without_stopping_turns(office):
    with patch.object(hooks.authority_changed, "receivers", [lambda workspace_id: None]):
        for may in (False, True):
            update_agent(office.actor, office.agents["Lead"], can_manage_team=may)


def permit(office, name, may):
    office.patch(f"agents/{office.agents[name]}", can_manage_team=may)


def test_the_right_caller_can_make_every_one_of_these_calls(office, targets):
    assert {f"workspace_{name}" for name in targets} == {name for name in TOOLS if name.startswith("workspace_")}
    lead = turn_of(office, "Lead")
    results = {name: use(lead, call(f"workspace_{name}", **arguments)) for name, arguments in targets.items()}
    assert {name: result for name, result in results.items() if not result["ok"]} == {}


WRONG_CALLERS = {
    "no permission": {"may_not_manage"},
    "another team's lead": {"not_found", "not_your_creation"},
    "another workspace": {"not_found"},
    "an assignment turn": {"may_not_manage"},
    "a stopped turn": {"turn_over"},
    "an expired grant": {"turn_over"},
    "a guessed grant": {"turn_over"},
    "permission switched off and on": {"turn_over"},
    "the same, by a path that stops no turn": {"turn_over"},
    "profile revoked": {"profile_not_granted"},
    "profile revoked and granted again": {"turn_over"},
}


@pytest.mark.parametrize("caller", WRONG_CALLERS)
def test_no_tool_works_for_a_wrong_caller(office, outsider, boss, profile, targets, clock, caller):
    lead_id = office.agents["Lead"]
    match caller:
        case "no permission":
            turn = turn_of(office, "Writer")
        case "another team's lead":
            permit(office, "Writer", True)
            office.post("teams", name="Own", members=[lead_id, office.agents["Writer"]], lead=office.agents["Writer"])
            turn = turn_of(office, "Writer")
        case "another workspace":
            turn = turn_of(outsider, "Lead")
        case "an assignment turn":
            planner = turn_of(office, "Lead")
            assert use(planner, call("workspace_assign_task", **{**targets["assign_task"], "agentId": "Lead"}))["ok"]
            with transaction.atomic():
                turns.close(turns.hold_again(planner), Turn.State.DONE)
            turn = office.claim()
            assert turn.assignment_id
        case _:
            turn = turn_of(office, "Lead")

    if caller == "a stopped turn":
        office.post(f"topics/{turn.topic_id}/stop")
    elif caller == "an expired grant":
        clock.shift(31)
    elif caller == "a guessed grant":
        turn.grant = "guess"
    elif caller == "permission switched off and on":
        permit(office, "Lead", False)
        permit(office, "Lead", True)
    elif caller == "the same, by a path that stops no turn":
        switch_permission_without_stopping_turns(office)
    elif caller.startswith("profile revoked"):
        save_profile(boss.actor, profile.id, for_everyone=False)
        save_profile(boss.actor, profile.id, for_everyone=caller.endswith("again"))

    if caller in {"another team's lead", "another workspace"}:
        # Listing and creating act on the caller's own things, so these callers may.
        own = ("list", "create", "suggest")
        targets = {name: arguments for name, arguments in targets.items() if not name.startswith(own)}
        assert use(turn, call("workspace_list_teams"))["tasks"] == []
    before = office.snapshot(), Event.objects.count(), Receipt.objects.count()
    for name, arguments in targets.items():
        assert use(turn, call(f"workspace_{name}", **arguments)).get("code") in WRONG_CALLERS[caller], name
    assert (office.snapshot(), Event.objects.count(), Receipt.objects.count()) == before


def test_authority_is_checked_again_just_before_the_write(office, monkeypatch):
    store = writing.store

    def slow_store(content):
        switch_permission_without_stopping_turns(office)
        return store(content)

    monkeypatch.setattr(writing, "store", slow_store)
    office.say("Write")
    assert use(office.claim(), write("a.md", "text"))["code"] == "turn_over"
    assert office.files() == []


def test_each_turn_has_its_own_grant_which_is_shown_nowhere(office, boss):
    office.say("@all")
    claimed = [office.claim() for _agent in range(3)]
    assert len({turn.grant for turn in claimed}) == 3
    page = boss.browser().get(f"/admin/teams/turn/{claimed[0].id}/change/").text
    assert claimed[0].grant not in f"{office.snapshot()} {office.all('events')} {page} {claimed[0].actor}"
    assert not turns.held_by(replace(claimed[0].actor, grant=claimed[1].grant)).exists()


def set_active(boss, office, is_active):
    form = OpenForm(boss.browser(), f"/admin/accounts/user/{office.user.pk}/change/", "is_active")
    assert form.confirm(is_active=is_active and "on").status_code == 302
    if is_active:
        office.client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(office.user, 'new')}"


@pytest.mark.parametrize("change", ["permission", "profile", "archive", "lead", "user"])
def test_a_change_of_authority_blocks_the_goal_until_a_person_continues(office, boss, profile, model, change):
    lead = f"agents/{office.agents['Lead']}"
    permit(office, "Researcher", True)

    def there_and_back():
        for is_back in (False, True):
            if change == "permission":
                office.patch(lead, can_manage_team=is_back)
            elif change == "profile":
                save_profile(boss.actor, profile.id, for_everyone=is_back)
            elif change == "archive":
                office.patch(lead, archived=not is_back)
            elif change == "lead":
                office.patch(f"teams/{office.team['id']}", lead=office.agents["Lead" if is_back else "Researcher"])
            else:
                set_active(boss, office, is_back)

    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned", call("workspace_resume_team_task"))
    model.will("Writer", write("a.md", "text"))
    office.deliver("Report", checked("a.md"))
    office.one_turn()
    writer = office.claim()
    there_and_back()
    assert use(writer, write("a.md", "late"))["code"] == "turn_over"
    run(writer)
    goal = office.outcome()
    assert (goal["status"], goal["reason_code"], office.files()) == ("blocked", "authority_changed", [])

    office.say("Go on")
    assert office.outcome()["generation"] == 1
    assert "press Continue" in model.refusals("Lead")[0]["message"]
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"


def test_editing_instructions_stops_nothing(office):
    office.say("Write")
    lead = office.claim()
    office.patch(f"agents/{office.agents['Lead']}", instructions="New")
    assert use(lead, write("a.md", "text"))["ok"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"kind": "a2a"}, "profile_cannot_carry_tools"),
        ({"calls_tools": False}, "model_calls_no_tools"),
        ({"for_everyone": False}, "profile_not_granted"),
        ({"sealed_api_key": "under another key"}, "key_unreadable"),
    ],
)
def test_granting_and_using_the_permission_check_the_profile(office, fault, code):
    office.say("Hello")
    lead = office.claim()
    Profile.objects.update(**fault)
    assert office.refused("PATCH", f"agents/{office.agents['Writer']}", can_manage_team=True)["code"] == code
    assert office.refused("POST", f"topics/{office.new_topic()}/goal", request="Go")["code"] == code
    assert use(lead, call("workspace_list_agents"))["code"] == code
    assert not Agent.objects.get(id=office.agents["Writer"]).can_manage_team


def test_a_model_that_called_no_tool_in_its_connection_test_cannot_manage_but_can_chat(office, boss, profile, model):
    model.always("probe", "Hello!")
    assert "did not call a tool" in boss.refused("POST", f"profiles/{profile.id}/test")["message"]
    assert office.refused("POST", "agents", name="New", can_manage_team=True)["code"] == "model_calls_no_tools"
    office.say("Hello")
    office.work()
    assert office.replies()[0]["status"] == "complete"
    del model.habits["probe"]
    boss.post(f"profiles/{profile.id}/test")
    assert office.post("agents", name="New", can_manage_team=True)["can_manage_team"]


def test_an_admin_grants_and_revokes_a_users_profiles_and_the_audit_trail_shows_it(office, boss, model):
    extra = boss.post("profiles", name="extra", model="m", base_url=model.url, for_everyone=False)["id"]
    browser, page = boss.browser(), f"/admin/accounts/user/{office.user.pk}/change/"
    assert office.refused("POST", "agents", name="New", profile=extra)["status"] == 400
    OpenForm(browser, page, "profiles").save(profiles=extra)
    model.will("Lead", call("workspace_create_agent", name="New", instructions="x", profile="extra"))
    model.will("Lead", meanwhile(lambda: OpenForm(browser, page, "profiles").save(profiles=[]), http_error(500)))
    office.say("Make one")
    office.work()
    (turn,) = office.turns()
    assert turn["state"] == "cancelled"
    assert "model changed" in office.messages(kind="notice")[0]["text"]
    assert [one["name"] for one in office.all("profiles")] == ["default"]

    def trail(query):
        return browser.get(f"/admin/events/auditentry/?{query}").context["cl"].result_list

    assert [(one.type, one.actor_name, str(one.turn_id)) for one in trail("actor_kind=agent&type=agent.created")] == [
        ("agent.created", "Lead", turn["id"])
    ]
    assert [one.actor_name for one in trail("actor_kind=admin&type=profile.removed")] == ["bea"]
    permit(office, "Writer", True)
    assert "ada let the agent “Writer” form teams" in browser.get("/admin/events/auditentry/").text
    entry = f"/admin/events/auditentry/{trail('')[0].pk}"
    assert [browser.post(f"{entry}/{verb}/").status_code for verb in ("change", "delete")] == [403, 403]


@pytest.mark.parametrize("what", ["lead", "user"])
def test_a_queued_turn_never_begins_for_an_archived_lead_or_a_disabled_user(office, boss, model, what):
    office.say("Form a team")
    if what == "lead":
        office.patch(f"agents/{office.agents['Lead']}", archived=True)
    else:
        for is_active in (False, True):
            set_active(boss, office, is_active)
    office.work()
    assert (office.turns()[0]["state"], model.requests) == ("cancelled", [])
    assert office.patch(f"teams/{office.team['id']}", lead=office.agents["Writer"])["lead"] == office.agents["Writer"]
