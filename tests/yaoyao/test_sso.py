import httpx2
import pytest
from django.test import Client

from tests.support.forms import OpenForm
from tests.support.receivers import identity_provider
from tests.support.rest import PASSWORD
from yaoyao.accounts.actions.users import update_user
from yaoyao.accounts.emails import set_address
from yaoyao.accounts.models import User
from yaoyao.sso.models import Provider

PEOPLE = {
    "cy": {"email": "cy@Example.com", "email_verified": True},
    "namesake": {"email": "other@example.com", "email_verified": True, "preferred_username": "bea"},
    "bea": {"email": "bea@example.com", "email_verified": True},
    "stranger": {"email": "x@notexample.com", "email_verified": True},
    "unverified": {"email": "y@example.com", "email_verified": False},
    "unmarked": {"email": "z@example.com"},
}


@pytest.fixture(scope="module")
def issuer():
    with identity_provider(**PEOPLE) as url:
        yield url


@pytest.fixture
def set_up(boss, issuer):
    def save(**more):
        usual = {"name": "Acme", "issuer": issuer, "client_id": "yaoyao", "client_secret": "hush-hush"}
        return boss.ok("PUT", "sso", {**usual, "allowed_domains": ["example.com"], **more})

    return save


def answer_at_provider(url, subject):
    return httpx2.post(url, data={"sub": subject}, trust_env=False).headers["Location"]


def sign_in(subject, browser=None, path="/sso"):
    browser = browser or Client()
    return browser.get(answer_at_provider(browser.get(path).url, subject))


def who(response):
    return response.client.get("/api/v1/me").json().get("username")


def link(browser, subject):
    return browser.get(
        answer_at_provider(browser.post("/sso/link", {"password": PASSWORD})["Refresh"].partition("url=")[2], subject)
    )


def test_a_newcomer_gets_an_account_and_the_chosen_workspace(boss, set_up):
    set_up(workspace=str(boss.actor.workspace_id))
    response = sign_in("cy", path=f"/sso?next=/topics/{boss.topic}")
    assert response.client.get(response.url).status_code == 200
    assert who(response) == who(sign_in("cy")) == "cy"
    assert not User.objects.get(username="cy").is_staff
    assert "hush-hush" not in str([boss.get("sso"), boss.all("events"), *Provider.objects.values()])


def test_someone_who_was_removed_does_not_join_again_by_signing_in(boss, set_up):
    set_up(workspace=str(boss.actor.workspace_id))
    sign_in("cy")
    boss.delete(f"people/{User.objects.get(username='cy').pk}")
    assert sign_in("cy").client.get(f"/topics/{boss.topic}").status_code == 404


@pytest.mark.parametrize("subject", ["stranger", "unverified", "unmarked"])
def test_only_a_verified_address_in_an_allowed_domain_gets_in(set_up, subject):
    set_up()
    assert (sign_in(subject).status_code, User.objects.count()) == (403, 1)
    set_up(trusts_addresses=True)
    assert (sign_in(subject).status_code == 302) is (subject == "unmarked")


def test_with_no_domain_no_account_is_made(set_up):
    set_up(allowed_domains=[])
    assert (sign_in("cy").status_code, User.objects.count()) == (403, 1)


def test_an_existing_account_is_linked_only_by_its_signed_in_owner(boss, set_up):
    set_up()
    set_address(boss.user, "bea@example.com")
    assert (sign_in("bea").status_code, who(sign_in("namesake"))) == (409, "bea2")
    assert Client().post("/sso/link").url.startswith("/login")
    assert "Refresh" not in boss.browser().post("/sso/link", {"password": "a guess"})
    assert link(boss.browser(), "namesake").status_code == 409
    assert link(boss.browser(), "bea").status_code == 302
    assert who(sign_in("bea")) == "bea"
    boss.browser().post("/sso/unlink")
    assert who(sign_in("bea")) is None


def test_an_answer_counts_only_in_the_browser_that_asked_and_only_once(set_up):
    set_up()
    browser = Client()
    answer = answer_at_provider(browser.get("/sso?next=//example.com").url, "cy")
    assert Client().get(answer).status_code == 403
    assert (browser.get(answer).url, browser.get(answer).status_code) == ("/", 403)


def test_a_disabled_account_stays_out(boss, set_up):
    set_up()
    sign_in("cy")
    update_user(boss.user, User.objects.get(username="cy"), is_active=False)
    assert "disabled" in sign_in("cy").text


def test_passwords_can_be_off_for_all_but_the_recovery_admin(boss, office, set_up):
    def opens(name):
        body = {"username": name, "password": PASSWORD}
        by_rest = Client().post("/api/v1/auth/token", body, "application/json").status_code == 200
        assert by_rest is (Client().post("/login", body).status_code == 302)
        return by_rest

    set_up(recovery_admin=boss.user.pk)
    assert (opens("bea"), opens("ada")) == (True, False)
    invitation = boss.post("invitations")["link"].rpartition("/")[2]
    assert (
        boss.refused("POST", "auth/sign-up", username="new", password=PASSWORD, invitation=invitation)["status"] == 403
    )
    boss.delete("sso")
    assert opens("ada")


def test_only_admins_set_up_sso_and_a_wrong_setting_is_named(boss, office, set_up, site):
    body = {"name": "Acme", "issuer": "http://idp.example.com", "client_id": "a", "client_secret": "b"}
    assert office.refused("PUT", "sso", **body)["status"] == office.refused("GET", "sso")["status"] == 403
    assert boss.refused("PUT", "sso", **body)["details"] == {"field": "issuer"}
    set_up(issuer=site.url)
    assert "Acme cannot be reached" in Client().get("/sso").text


def test_an_admin_sets_up_sso_in_the_admin_site(boss, issuer):
    fields = {
        "name": "Acme",
        "issuer": issuer,
        "client_id": "a",
        "client_secret": "b",
        "allowed_domains": "@Example.com",
    }
    assert OpenForm(boss.browser(), "/admin/sso/provider/add/", "name").save(**fields).status_code == 302
    assert (
        OpenForm(boss.browser(), f"/admin/sso/provider/{Provider.objects.get().id}/change/", "name")
        .save(name="New")
        .status_code
        == 302
    )
    assert "Sign in with New" in Client().get("/login").text
    assert who(sign_in("cy")) == "cy"


@pytest.mark.parametrize("domain", ["", "example"])
def test_what_is_no_domain_is_not_saved(boss, issuer, domain):
    body = {"name": "Acme", "issuer": issuer, "client_id": "yaoyao", "client_secret": "hush-hush"}
    assert "allowed_domains" in str(boss.refused("PUT", "sso", **body, allowed_domains=["example.com", domain]))
