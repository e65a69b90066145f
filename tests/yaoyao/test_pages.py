import re

import pytest
from django.contrib import admin
from django.test import Client

from tests.support.chats import direct_topic
from tests.support.forms import OpenForm
from tests.support.model import assign, call, checked, http_error, write
from tests.support.rest import PASSWORD
from yaoyao.accounts.actions.users import setup_token
from yaoyao.accounts.models import User
from yaoyao.agents.models import Profile
from yaoyao.events.models import Event

HOSTILE = "<b onclick=x>{0}{{y}}"


def test_the_set_up_link_works_once_and_nothing_else_makes_an_admin(transactional_db, clock):
    client, link = Client(), f"/setup/{setup_token()}"
    assert "not set up yet" in client.get("/", follow=True).text
    assert client.post("/setup/guess", {"username": "eve", "password": PASSWORD}).status_code == 404
    assert "too common" in client.post(link, {"username": "ada", "password": "password"}).text
    clock.shift(25 * 3600)
    assert client.get(link).status_code == 404

    link = f"/setup/{setup_token()}"
    assert "Connect a model" in client.post(link, {"username": "ada", "password": PASSWORD}, follow=True).text
    assert Client().post(link, {"username": "eve", "password": PASSWORD}).status_code == 404
    assert list(User.objects.values_list("username", "is_staff")) == [("ada", True)]


@pytest.mark.parametrize(
    ("answer", "change", "field", "cause"),
    [
        (http_error(401), {}, "api_key", "was refused"),
        (http_error(404, "model m not found"), {}, "model", "does not know the model"),
        (None, {"base_url": "example.com"}, "base_url", "must look like"),
        (None, {"base_url": "http://127.0.0.1:1/v1/chat/completions"}, "base_url", "Leave /chat/completions"),
        (None, {"base_url": "http://127.0.0.300/v1"}, "base_url", "Invalid IPv4"),
        (None, {"api_key": "sk 中文"}, "api_key", "Paste it again"),
    ],
)
def test_a_wrong_setting_is_explained_where_it_was_typed_and_nothing_is_saved(
    boss, model, answer, change, field, cause
):
    model.always("probe", answer)
    typed = {"provider": "compatible", "model": "m", "base_url": model.url, "api_key": "sk-typed", **change}
    response = boss.browser().post("/models/new", typed)
    assert cause in response.context["form"].errors[field][0]
    assert all(value in response.text for value in typed.values())
    assert Profile.objects.count() == 1


def test_only_an_admin_reaches_the_model_form_and_django_admin(office):
    browser = office.browser()
    assert (browser.get("/models/new").status_code, browser.get("/admin/").status_code) == (403, 302)


def test_a_person_makes_an_agent_a_team_a_topic_and_a_token(office, profile):
    browser = office.browser()
    assert "no @" in browser.post("/agents/new", {"name": "a@b", "profile": profile.id}).text
    browser.post("/agents/new", {"name": "后端", "profile": profile.id})
    (agent,) = office.all("agents?name=后端")
    assert (
        "at least 2 agents"
        in browser.post("/teams/new", {"name": "T", "members": agent["id"], "lead": agent["id"]}).text
    )
    browser.post("/teams/new", {"name": "Builders", "members": agent["id"], "lead": office.agents["Lead"]})
    (team,) = office.all("teams?name=Builders")
    assert len(team["members"]) == 2
    assert len({browser.post(f"/teams/{team['id']}/topics/new").url for _click in range(2)}) == 1

    token = re.search(r"yy_[\w-]+", browser.post("/account", {"name": "Phone"}, follow=True).text)[0]
    phone = Client(headers={"Authorization": f"Bearer {token}"})
    assert phone.get("/api/v1/me").status_code == 200
    browser.post(f"/account/tokens/{office.user.tokens.get(name='Phone').id}/revoke")
    assert phone.get("/api/v1/me").status_code == 401


def test_text_from_people_and_models_stays_text_on_every_page(boss, model):
    boss.patch(f"agents/{boss.agents['Writer']}", name=HOSTILE, instructions=HOSTILE)
    boss.patch(f"teams/{boss.team['id']}", name=HOSTILE)
    boss.topic = boss.new_topic(HOSTILE)
    model.will("Lead", assign(HOSTILE, HOSTILE, checked("a.md", contains=[HOSTILE])), HOSTILE)
    model.will(HOSTILE, write(f"{HOSTILE}.md", HOSTILE), HOSTILE, call("ask_user", question=HOSTILE, options=[HOSTILE]))
    boss.deliver(HOSTILE)
    assert boss.outcome()["reason_code"] == "question"
    file, browser = boss.all(f"topics/{boss.topic}/files")[0], boss.browser()
    for path in (
        f"/topics/{boss.topic}",
        f"/files/{file['id']}",
        f"/{boss.goal_path}/criteria",
        "/agents",
        "/teams/new",
    ):
        response = browser.get(path)
        assert "&lt;b onclick" in response.text
        assert "<b onclick" not in response.text
        assert "default-src 'self'" in response["Content-Security-Policy"]

    for model_class in admin.site._registry:
        listing = f"/admin/{model_class._meta.app_label}/{model_class._meta.model_name}/"
        rows = browser.get(listing)
        assert (rows.status_code, "<b onclick" in rows.text) == (200, False), listing
        if one := model_class.objects.last():
            assert "<b onclick" not in browser.get(f"{listing}{one.pk}/change/").text


def test_admin_changes_go_through_the_actions(office, boss, profile):
    browser, writer = boss.browser(), office.agents["Writer"]
    path = f"/admin/agents/agent/{writer}/change/"
    refused = browser.post(
        path, {"name": "all", "instructions": "Kept", "profile": profile.id, "parallel_topics": 4}
    ).text
    assert "mentions everyone" in refused
    assert "Kept" in refused
    assert browser.post(path, {"name": "Author", "profile": profile.id, "parallel_topics": 4}).status_code == 302
    assert Event.objects.filter(type="agent.updated").values_list("actor_kind", "actor_name").get() == ("admin", "bea")

    team = {"workspace": office.actor.workspace_id, "name": "By admin", "lead": writer}
    assert browser.post("/admin/teams/team/add/", {**team, "members": list(office.agents.values())}).status_code == 302
    assert office.all("teams?name=By admin")[0]["default_topic"]

    user = {"username": "bob", "password1": PASSWORD, "password2": PASSWORD}
    assert browser.post("/admin/accounts/user/add/", user).status_code == 302
    assert User.objects.get(username="bob").workspaces.count() == 1
    form = OpenForm(browser, f"/admin/accounts/user/{User.objects.get(username='bob').pk}/change/", "is_active")
    assert form.confirm(is_active=False).status_code == 302
    assert not User.objects.get(username="bob").is_active


def test_admins_do_not_read_direct_chats(office, boss):
    office.topic = direct_topic(office)
    office.deliver("A private matter")
    event = Event.objects.get(type="goal.created")
    for path in ("teams/message/?q=private", "goals/goal/", f"events/event/{event.pk}/change/"):
        page = boss.browser().get(f"/admin/{path}")
        assert page.status_code == 200
        assert not any(secret in page.text for secret in ("A private matter", office.messages()[0]["id"]))
