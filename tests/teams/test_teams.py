import uuid

import pytest


def team_of(office, *names, **more):
    members = [office.agents.get(name, name) for name in names]
    return {"name": "Team", "members": members, "lead": members[0], **more}


def test_the_starter_team_is_made_once_and_only_its_lead_may_manage(office):
    assert office.post("teams/starter")["id"] == office.team["id"]
    assert [agent["id"] for agent in office.all("agents?can_manage_team=true")] == [office.team["lead"]]


def test_a_team_has_a_default_topic_and_can_be_changed(office):
    team = office.post("teams", **team_of(office, "Writer", "Researcher"))
    assert [topic["id"] for topic in office.all(f"teams/{team['id']}/topics")] == [team["default_topic"]]
    changed = office.patch(f"teams/{team['id']}", name="New", lead=office.agents["Researcher"])
    assert (changed["name"], changed["lead"]) == ("New", office.agents["Researcher"])
    assert len(office.all(f"teams?member={office.agents['Lead']}")) == 1


def test_a_bad_roster_is_refused_with_its_cause(office, outsider):
    twin = office.post("agents", name="ＷＲＩＴＥＲ")["id"]
    crowd = [office.post("agents", name=f"Agent {number}")["id"] for number in range(9)]
    for body, cause in [
        (team_of(office, "Writer"), "at least 2 agents"),
        (team_of(office, *crowd), "YAOYAO_MAX_TEAM_AGENTS"),
        (team_of(office, "Writer", "Lead", lead=str(uuid.uuid4())), "lead must be one of the members"),
        (team_of(office, "Writer", outsider.agents["Lead"]), "active agent of this workspace"),
        (team_of(office, "Writer", twin), "same name"),
    ]:
        assert cause in office.refused("POST", "teams", **body)["message"]
    assert len(office.all("teams")) == 1


@pytest.mark.parametrize("name", ["all", "所有人", "a@b", "x" * 61, " ", "nul\0"])
def test_a_name_that_could_not_be_mentioned_is_refused(office, name):
    assert office.refused("POST", "agents", name=name)["status"] == 400


def test_an_agent_cannot_take_a_teammates_name(office):
    assert "teammate" in office.refused("PATCH", f"agents/{office.agents['Writer']}", name="lead")["message"]
