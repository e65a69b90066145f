"""Team settings, and what they mean for work under way."""

import pytest

from teams.chat.presets import TEMPLATES
from tests.support.model import assign, call, checked, finish, write


@pytest.mark.parametrize("how", ["removed", "archived"])
def test_a_former_members_queued_turn_is_skipped_and_its_assignments_go_back_to_the_lead(office, model, how):
    def to_researcher(title):
        return call("workspace_update_assignment", assignmentId=title, reason="Left", agentId="Researcher")

    model.will("Lead", [assign("Writer", "A", checked("a.md")), assign("Writer", "B", checked("b.md"), after=["A"])])
    model.will("Lead", "Assigned", [to_researcher("A"), to_researcher("B")], "Reassigned", finish())
    model.will("Researcher", write("a.md", "text"), "Done", write("b.md", "text"))
    office.deliver("Report", checked("b.md"))
    office.one_turn()
    if how == "removed":
        office.patch(f"teams/{office.team['id']}", members=[office.agents["Lead"], office.agents["Researcher"]])
    else:
        office.patch(f"agents/{office.agents['Writer']}", archived=True)
    assert [(one["status"], one["attempts"]) for one in office.goal()["assignments"]] == [("blocked", 0)] * 2
    assert office.outcome()["status"] == "completed"
    assert "Writer has left the team" in model.turns_of("Lead")[1].task
    office.say("@Writer hello")
    office.work()
    assert model.asked("Writer") == []


def test_an_archived_team_stops_takes_no_message_and_can_be_restored(office, limit):
    limit(max_teams_per_lead=1)
    team = f"teams/{office.team['id']}"
    office.deliver()
    office.patch(team, archived=True)
    assert office.goal()["status"] == "cancelled"
    assert office.refused("POST", f"topics/{office.topic}/messages", text="Hi")["code"] == "archived"
    assert office.refused("POST", f"{office.goal_path}/resume")["code"] == "archived"

    other = office.post("teams", name="Other", members=list(office.agents.values()), lead=office.agents["Lead"])
    assert "YAOYAO_MAX_TEAMS_PER_LEAD" in office.refused("PATCH", team, archived=False)["message"]
    office.patch(f"teams/{other['id']}", archived=True)
    office.patch(team, archived=False)
    assert office.say("Hi")["status"] == "complete"


def test_only_active_agents_count_towards_the_cap(office, limit):
    limit(max_workspace_agents=3)
    office.patch(f"agents/{office.agents['Writer']}", archived=True)
    office.post("agents", name="New")
    refusal = office.refused("PATCH", f"agents/{office.agents['Writer']}", archived=False)
    assert "YAOYAO_MAX_WORKSPACE_AGENTS" in refusal["message"]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_reuses_agents_by_name_and_grants_no_permission(office, template):
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    team = office.post("teams/from-template", template=template)
    assert (team["lead"], len(team["members"])) == (office.agents["Lead"], len(TEMPLATES[template].members))
    assert team["rules"]
    assert office.post("teams/from-template", template=template)["name"] == f"{team['name']} 2"
    assert office.all("agents?can_manage_team=true") == []
