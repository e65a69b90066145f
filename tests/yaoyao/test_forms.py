"""A form changes only what its person changed, and never undoes a newer change unseen."""

import pytest

from tests.support.forms import OpenForm
from tests.support.model import http_error
from yaoyao.accounts.models import User
from yaoyao.agents.models import Profile


def team_form(office, where):
    path = {"page": "/teams/{}/settings", "admin": "/admin/teams/team/{}/change/"}[where]
    return OpenForm(office.browser(), path.format(office.team["id"]), "lead")


def team_of(office):
    team = office.get(f"teams/{office.team['id']}")
    return {**team, "members": sorted(team["members"])}


@pytest.mark.parametrize("where", ["page", "admin"])
@pytest.mark.parametrize("archived", ["Lead", "Writer"])
def test_renaming_a_team_keeps_an_archived_lead_or_member(boss, where, archived):
    boss.post("agents", name="Aaron")
    boss.patch(f"agents/{boss.agents[archived]}", archived=True)
    before = team_of(boss)
    assert team_form(boss, where).save(name="Renamed").status_code == 302
    assert team_of(boss) == {**before, "name": "Renamed"}


@pytest.mark.parametrize("where", ["page", "admin"])
def test_two_people_change_one_team_and_both_changes_stay(boss, where):
    lead, researcher, writer = (boss.agents[name] for name in ("Lead", "Researcher", "Writer"))
    one, other = (boss.post("agents", name=name)["id"] for name in ("One", "Other"))
    boss.patch(f"agents/{writer}", archived=True)
    form = team_form(boss, where)
    boss.patch(f"teams/{boss.team['id']}", members=[lead, writer, other], lead=other, rules="Be\nbrief")
    assert form.save(members=[lead, researcher, writer, one]).status_code == 302
    team = team_of(boss)
    assert (team["members"], team["lead"], team["rules"]) == (sorted([lead, writer, one, other]), other, "Be\nbrief")


@pytest.mark.parametrize("path", ["/agents/{}", "/admin/agents/agent/{}/change/"])
def test_a_permission_that_was_withdrawn_stays_withdrawn_and_a_clash_is_shown(boss, path):
    lead = f"agents/{boss.agents['Lead']}"
    form, late = (OpenForm(boss.browser(), path.format(boss.agents["Lead"]), "instructions") for _ in "12")
    before = boss.patch(lead, can_manage_team=False)
    assert form.save(name="Chief").status_code == 302
    assert boss.get(lead) == {**before, "name": "Chief"}

    assert late.save(name="Head").status_code == 200
    assert ("their version: “Chief”" in late.text, boss.get(lead)["name"]) == (True, "Chief")
    assert late.save().status_code == 302
    assert boss.get(lead) == {**before, "name": "Head"}


def test_an_agent_whose_model_was_revoked_is_not_moved_to_another(boss, model):
    other = boss.post("profiles", name="other", model="scripted", base_url=model.url)
    writer = boss.patch(f"agents/{boss.agents['Writer']}", profile=other["id"])
    boss.patch(f"profiles/{other['id']}", for_everyone=False)
    assert OpenForm(boss.browser(), f"/agents/{writer['id']}", "instructions").save(name="Author").status_code == 302
    assert boss.get(f"agents/{writer['id']}") == {**writer, "name": "Author"}


def test_the_other_forms_keep_a_newer_change_too(boss, profile, configure):
    configure(input_price="1", output_price="2")
    pattern = "patterns/" + boss.post("patterns", name="Mobile", pattern="Flutter")["id"]
    workspace, own = boss.actor.workspace_id, f"profiles/{profile.id}"
    cases = [
        ("/account", {"language": "en"}, "PATCH", "me", {"time_zone": "Asia/Shanghai"}),
        (f"/{pattern}", {"name": "Apps"}, "PATCH", pattern, {"pattern": "React Native"}),
        (f"/models/{profile.id}", {"turn_seconds": "90"}, "PATCH", own, {"tools": {"run_command": "deny"}}),
        (f"/admin/agents/profile/{profile.id}/change/", {"chunk_seconds": "9"}, "PATCH", own, {"turn_seconds": 7}),
        ("/usage", {"cost_usd": "5"}, "PUT", "usage/budget", {"tokens": 1000}),
        (
            f"/admin/accounts/workspace/{workspace}/change/",
            {"monthly_cost_usd": "6"},
            "PUT",
            "usage/budget",
            {"tokens": 9, "cost_usd": "5.0000"},
        ),
    ]
    for page, typed, method, route, newer in cases:
        form = OpenForm(boss.browser(), page, next(iter(typed)))
        boss.ok(method, route, newer)
        assert form.save(**typed).status_code == 302, page
        now = boss.get("usage")["budget"] if method == "PUT" else boss.get(route)
        assert now[next(iter(newer))] == next(iter(newer.values())), page


def test_saving_a_user_keeps_their_grants_and_a_newer_demotion(boss, office, profile):
    boss.patch(f"profiles/{profile.id}", workspaces=[str(office.actor.workspace_id)])
    User.objects.filter(username="ada").update(is_staff=True)
    form = OpenForm(boss.browser(), f"/admin/accounts/user/{office.user.pk}/change/", "is_staff")
    User.objects.filter(username="ada").update(is_staff=False)
    assert form.save().status_code == 302
    assert (User.objects.get(username="ada").is_staff, profile.workspaces.count()) == (False, 1)


def test_while_the_model_is_down_a_tool_can_be_denied_and_the_key_removed(boss, model, profile):
    model.always("probe", http_error(401))

    def save(**changes):
        return OpenForm(boss.browser(), f"/models/{profile.id}", "model").save(**changes).status_code

    assert (save(run_command="deny"), save(remove_key="on"), model.requests) == (302, 302, [])
    assert (save(model="another"), save(), save(model="third", untested="")) == (200, 200, 302)
    saved = Profile.objects.get()
    assert (saved.tools, saved.has_api_key, saved.model) == ({"run_command": "deny"}, False, "third")


def test_a_model_can_be_removed_and_its_agents_then_need_another(boss, office, model, profile):
    assert office.refused("DELETE", f"profiles/{profile.id}")["status"] == 403
    program = boss.post("profiles", name="Lent", kind="acp", command="any", model_profile=str(profile.id))
    assert "“Lent” runs on this model" in boss.refused("DELETE", f"profiles/{profile.id}")["message"]
    boss.delete(f"profiles/{program['id']}")
    office.say("Hello")
    boss.delete(f"profiles/{profile.id}")
    office.work()
    assert (Profile.objects.count(), model.requests, office.replies()[0]["status"]) == (0, [], "failed")

    new = boss.post("profiles", name="new", model="scripted", base_url=model.url)
    form = OpenForm(office.browser(), f"/agents/{office.agents['Lead']}", "instructions")
    assert ("No model" in form.text, "has no model" in office.replies()[0]["detail"]) == (True, True)
    assert OpenForm(office.browser(), "/agents", "profile").save().status_code == 302
    assert {agent["profile"] for agent in office.all("agents")} == {new["id"]}
    office.say("Hello again")
    office.work()
    assert office.replies()[-1]["text"] == "Done"


@pytest.mark.parametrize(
    ("page", "field", "route"), [("/account", "name", "tokens"), ("/people", "note", "invitations")]
)
def test_a_reload_makes_no_second_secret(boss, page, field, route):
    browser, before = boss.browser(), len(boss.all(route))
    assert OpenForm(browser, page, field).save(**{field: "Mine"}).status_code == 302
    shown, reloaded = browser.get(page).text, browser.get(page).text
    assert ('class="secret"' in shown, 'class="secret"' in reloaded) == (True, False)
    assert len(boss.all(route)) == before + 1


def test_a_budget_in_dollars_is_refused_until_the_model_has_a_price(boss, profile):
    form = OpenForm(boss.browser(), "/usage", "cost_usd")
    assert (form.save(cost_usd="5").status_code, "can enter it under Models" in form.text) == (200, True)
    admin = OpenForm(boss.browser(), f"/admin/accounts/workspace/{boss.actor.workspace_id}/change/", "monthly_tokens")
    assert admin.save(monthly_cost_usd="5").status_code == 200
    assert boss.refused("PUT", "usage/budget", cost_usd="5")["code"] == "price_unknown"
    refusal = boss.refused("POST", f"topics/{boss.topic}/goal", request="Go", budget={"cost_usd": "5"})
    assert (refusal["code"], boss.get("usage")["budget"]["cost_usd"]) == ("price_unknown", None)
    boss.patch(f"profiles/{profile.id}", input_price="0", output_price="0")
    assert form.save().status_code == 302


def test_a_key_that_someone_else_has_just_replaced_is_not_replaced_unseen(boss, profile):
    form, other = (OpenForm(boss.browser(), f"/models/{profile.id}", "model") for _ in "12")
    boss.patch(f"profiles/{profile.id}", api_key="sk-theirs")
    assert other.save(turn_seconds="90").status_code == 302
    assert (form.save(api_key="sk-mine").status_code, Profile.objects.get().api_key) == (200, "sk-theirs")
    assert "just replaced “API key”" in form.text
    assert (form.save().status_code, Profile.objects.get().api_key) == (302, "sk-mine")


def test_unticking_active_asks_first(boss, outsider):
    form = OpenForm(boss.browser(), f"/admin/accounts/user/{outsider.user.pk}/change/", "is_staff")
    assert (form.save(is_active=False).status_code, outsider.user.tokens.count()) == (200, 1)
    assert "API tokens end for good. Save again" in form.text
    assert (form.save().status_code, outsider.user.tokens.count()) == (302, 0)
