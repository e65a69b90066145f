"""Passwords, tokens, and who belongs to a workspace."""

from datetime import timedelta
from ipaddress import ip_network

from django.test import Client

from tests.support.model import call
from tests.support.rest import PASSWORD
from yaoyao.accounts.models import Invitation, Token, User

NEW_PASSWORD = "another long phrase"


def post(path, address="127.0.0.1", **body):
    return Client().post(f"/api/v1/{path}", body, "application/json", REMOTE_ADDR=address)


def secret_of(invitation):
    return invitation["link"].rpartition("/")[2]


def test_wrong_passwords_are_throttled_on_every_route_but_only_for_that_address(office, limit, clock):
    limit(max_login_tries=3)
    wrong, right = {"username": "ada", "password": "wrong"}, {"username": "ada", "password": PASSWORD}
    assert [post("auth/token", **wrong).status_code, Client().post("/login", wrong).status_code] == [401, 200]
    assert office.refused("POST", "me/password", old_password="wrong", new_password=NEW_PASSWORD)["status"] == 400
    for refused in (post("auth/token", **right), Client().post("/login", right), Client().post("/admin/login/", right)):
        assert (refused.status_code, 0 < int(refused["Retry-After"]) <= 300) == (429, True)
        assert "Too many wrong passwords" in refused.text
    assert post("auth/token", "10.0.0.7", **right).status_code == 200
    clock.shift(301)
    assert [post("auth/token", **right).status_code for _try in range(5)] == [200] * 5


def test_one_address_cannot_try_every_name(office, limit):
    limit(max_login_tries=1)
    codes = [post("auth/token", username=f"user{number}", password="guess").status_code for number in range(11)]
    assert codes == [401] * 10 + [429]


def test_a_new_password_ends_the_other_sessions(office):
    here, elsewhere = office.browser(), office.browser()
    fields = {"form": "password", "old_password": PASSWORD, "keep_tokens": "on"}
    assert "too short" in here.post("/account", {**fields, "new_password": "short"}).text
    assert here.post("/account", {**fields, "new_password": NEW_PASSWORD}).status_code == 302
    assert [one.get("/account").status_code for one in (here, elsewhere)] == [200, 302]
    office.post("me/password", old_password=NEW_PASSWORD, new_password=PASSWORD)
    assert (here.get("/account").status_code, post("auth/token", username="ada", password=PASSWORD).status_code) == (
        302,
        200,
    )


def test_a_token_is_named_kept_only_as_a_hash_and_revocable(office, outsider):
    made = office.post("tokens", name="Phone")
    phone = Client(headers={"Authorization": f"Bearer {made['token']}"})
    assert office.all("tokens?name=Phone")[0]["last_used_on"] is None
    assert phone.get("/api/v1/me").status_code == 200
    assert office.all("tokens?name=Phone")[0]["last_used_on"]
    assert made["token"] not in str([*Token.objects.values(), office.all("events")])
    assert outsider.refused("DELETE", f"tokens/{made['id']}")["status"] == 404
    office.send("DELETE", f"tokens/{made['id']}")
    assert phone.get("/api/v1/me").status_code == 401


def test_a_zone_changes_what_pages_and_exports_show_but_no_time_in_rest(office):
    assert "Asia/Shanghai" in office.refused("PATCH", "me", time_zone="../etc/passwd")["message"]
    assert office.patch("me", time_zone="Asia/Shanghai")["time_zone"] == "Asia/Shanghai"
    office.browser().post(f"/teams/{office.team['id']}/topics/new", {"title": "By the page"})
    assert office.say("Hello")["created_at"].endswith("Z")
    assert "Asia/Shanghai" in office.download(f"topics/{office.topic}/export").decode()


def test_an_invitation_works_once_and_only_until_it_expires_or_is_withdrawn(office, outsider, boss, clock):
    used, withdrawn, old = (office.post("invitations", note=note) for note in "abc")
    assert secret_of(used) not in str([*Invitation.objects.values(), office.all("events")])
    assert outsider.post("invitations/accept", invitation=secret_of(used))["id"] == str(office.actor.workspace_id)
    office.send("DELETE", f"invitations/{withdrawn['id']}")
    for gone in (used, withdrawn):
        assert boss.refused("POST", "invitations/accept", invitation=secret_of(gone))["code"] == "invitation_gone"
    clock.shift(timedelta(days=8))
    assert (Client().get(old["link"]).status_code, office.all("invitations")) == (404, [])
    assert [one["name"] for one in office.all("people")] == ["eve", "ada"]


def test_only_an_admins_invitation_creates_an_account(office, boss):
    fields = {"username": "cy", "password": PASSWORD}
    plain, admins = secret_of(office.post("invitations")), secret_of(boss.post("invitations"))
    assert "Only an admin's invitation" in post("auth/sign-up", invitation=plain, **fields).json()["message"]
    Client().post(f"/join/{plain}", fields)
    assert not User.objects.filter(username="cy").exists()
    assert post("auth/sign-up", invitation=admins, **{**fields, "username": "ada"}).status_code == 400
    assert post("auth/sign-up", invitation=admins, **fields).status_code == 201
    cy = User.objects.get(username="cy")
    assert (cy.is_staff, [one.name for one in cy.workspaces_in_order]) == (False, ["cy", "bea"])


def test_only_the_owner_invites_and_removes_and_a_colleague_may_leave(office, outsider, boss):
    for guest in (outsider, boss):
        guest.join(office)
    for method, path in [
        ("POST", "invitations"),
        ("DELETE", f"people/{boss.user.pk}"),
        ("DELETE", f"topics/{office.topic}"),
    ]:
        assert outsider.refused(method, path)["status"] == 403
    assert office.refused("DELETE", f"people/{office.user.pk}")["status"] == 409
    assert boss.send("DELETE", f"people/{boss.user.pk}").status_code == 204
    assert boss.refused("GET", "teams")["status"] == 404


def test_removing_someone_stops_the_work_in_their_direct_chats(office, outsider, model):
    outsider.join(office)
    topic = outsider.post(f"agents/{office.agents['Lead']}/chat")["default_topic"]
    model.will("Lead", call("ask_user", question="Sure?"))
    outsider.say("Private", topic=topic)
    office.work()
    office.send("DELETE", f"people/{outsider.user.pk}")
    outsider.join(office)
    assert [one["state"] for one in outsider.turns(topic)] == ["cancelled"]


def test_a_link_into_another_of_ones_workspaces_opens_and_the_browser_stays_there(office, outsider):
    outsider.join(office)
    browser = outsider.browser()
    assert browser.get(f"/topics/{office.topic}").status_code == 200
    assert browser.get("/").url == f"/topics/{office.topic}"
    office.send("DELETE", f"people/{outsider.user.pk}")
    assert (browser.get(f"/topics/{office.topic}").status_code, browser.get("/").url) == (
        404,
        f"/topics/{outsider.topic}",
    )


def test_behind_a_proxy_only_the_guessers_address_is_throttled(office, limit, settings):
    def status(password, forwarded, peer="127.0.0.1"):
        client = Client(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
        return client.post(
            "/api/v1/auth/token", {"username": "ada", "password": password}, "application/json"
        ).status_code

    limit(max_login_tries=1)
    settings.PROXIES = [ip_network("127.0.0.1")]
    assert [status("wrong", f"made-up-{number}, 192.0.2.1") for number in range(2)] == [401, 429]
    assert status(PASSWORD, "192.0.2.2") == 200
    assert status(PASSWORD, "192.0.2.3", peer="192.0.2.1") == 429
