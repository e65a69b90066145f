"""What a new account, a new program and an old credential may do."""

import pytest
from django.core.management import call_command
from django.test import Client

from tests.support.forms import OpenForm
from tests.support.rest import PASSWORD
from yaoyao.accounts.models import User

NEW_PASSWORD = "another good password"


def user_form(boss, name):
    return OpenForm(boss.browser(), f"/admin/accounts/user/{User.objects.get(username=name).pk}/change/", "is_staff")


def works(token):
    return Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/me").status_code == 200


@pytest.mark.parametrize("grant", ["gets_shared_profiles", "profiles"])
def test_an_invited_account_has_no_model_of_its_own_until_an_admin_grants_one(boss, profile, grant):
    body = {"username": "cy", "password": PASSWORD, "invitation": boss.post("invitations")["link"].rpartition("/")[2]}
    token = Client().post("/api/v1/auth/sign-up", body, "application/json").json()["token"]
    guest = Client(headers={"Authorization": f"Bearer {token}"})
    assert guest.get("/api/v1/profiles", headers={"X-Workspace": str(boss.actor.workspace_id)}).json()["results"]
    assert guest.post("/api/v1/teams/starter").json()["code"] == "no_profile"
    assert guest.post("/api/v1/agents", {"name": "A", "profile": profile.id}, "application/json").status_code == 400
    assert user_form(boss, "cy").save(**{grant: str(profile.id)}).status_code == 302
    assert guest.post("/api/v1/teams/starter").status_code == 200


def test_a_program_that_can_reach_secrets_is_only_its_makers_until_widened(boss, office):
    def make(name, **settings):
        return boss.post("profiles", name=name, kind="acp", command="any", **settings)["id"]

    def theirs():
        return {one["name"] for one in office.all("profiles")} - {"default"}

    trusted, confined = make("trusted", is_trusted=True), make("confined")
    boss.patch(f"profiles/{make('keyed')}", environment={"KEY": "secret"})
    own_model = boss.post("profiles", name="own", model="m", base_url="http://127.0.0.1:9", for_everyone=False)
    make("lent", model_profile=own_model["id"])
    assert (theirs(), boss.post("agents", name="Mine", profile=trusted)["profile"]) == ({"confined"}, trusted)
    boss.patch(f"profiles/{confined}", is_trusted=True)
    boss.patch(f"profiles/{trusted}", for_everyone=True)
    boss.patch(f"profiles/{trusted}", turn_seconds=60)
    assert theirs() == {"trusted"}


@pytest.mark.parametrize("keep", [False, True])
def test_a_new_password_ends_the_other_tokens_unless_they_are_kept(office, keep):
    other = office.post("tokens", name="Phone")["token"]
    office.post("me/password", old_password=PASSWORD, new_password=NEW_PASSWORD, keep_tokens=keep)
    assert (works(office.token), works(other)) == (True, keep)


@pytest.mark.parametrize("how", ["their page", "an admin", "manage.py"])
def test_a_password_reset_ends_every_token(boss, outsider, how, monkeypatch):
    if how == "their page":
        OpenForm(outsider.browser(), "/account", "keep_tokens").save(old_password=PASSWORD, new_password=NEW_PASSWORD)
    elif how == "an admin":
        form = OpenForm(boss.browser(), f"/admin/accounts/user/{outsider.user.pk}/password/", "password1")
        form.save(password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW_PASSWORD)
        call_command("changepassword", "eve")
    assert (User.objects.get(username="eve").check_password(NEW_PASSWORD), works(outsider.token)) == (True, False)
    assert works(boss.token)


def test_enabling_a_user_revives_no_session_token_or_invitation(boss, outsider):
    browser, link = outsider.browser(), outsider.post("invitations")["link"]
    for is_active in (False, "on"):
        assert user_form(boss, "eve").confirm(is_active=is_active).status_code == 302
    assert (works(outsider.token), browser.get("/account").status_code) == (False, 302)
    assert boss.refused("POST", "invitations/accept", invitation=link.rpartition("/")[2])["code"] == "invitation_gone"
    assert Client().login(username="eve", password=PASSWORD)


def test_the_admin_box_says_what_it_gives(boss):
    for form in (user_form(boss, "bea"), OpenForm(boss.browser(), "/admin/accounts/user/add/", "is_staff")):
        assert ("full control of this server" in form.text, "taff" in form.text) == (True, False)


def test_an_admin_action_that_destroys_asks_first(boss, outsider):
    browser, chosen = boss.browser(), {"action": "disable", "_selected_action": [outsider.user.pk]}
    assert "tokens end for good" in browser.post("/admin/accounts/user/", chosen).text
    assert works(outsider.token)
    browser.post("/admin/accounts/user/", {**chosen, "confirmed": "Yes"})
    assert not works(outsider.token)
