"""The audit trail reads as sentences."""

from bs4 import BeautifulSoup
from django.test import Client

from tests.support.forms import OpenForm
from tests.support.rest import PASSWORD
from yaoyao.events.audit import SENTENCES


def whole_trail(boss):
    page = BeautifulSoup(boss.browser().get("/admin/events/auditentry/").text, "html.parser")
    return [cell.get_text() for cell in page.select(".field-what")][::-1]


def trail(boss):
    return [sentence for sentence in whole_trail(boss) if sentence != "bea signed in."]


def test_each_change_to_an_account_has_a_sentence_of_its_own(boss, outsider):
    before, eve = len(trail(boss)), f"/admin/accounts/user/{outsider.user.pk}"
    OpenForm(boss.browser(), f"{eve}/change/", "is_staff").save(is_staff="on")
    OpenForm(boss.browser(), f"{eve}/password/", "password1").save(
        password1="a new password", password2="a new password"
    )
    OpenForm(boss.browser(), f"{eve}/change/", "is_staff").confirm(is_active=False)
    own = boss.browser().get("/admin/password_change/").url
    form = OpenForm(boss.browser(), own.partition("#")[0], "old_password")
    form.save(old_password=PASSWORD, new_password="a new password", keep_tokens="on")
    boss.user.refresh_from_db()
    assert trail(boss)[before:] == [
        "bea made “eve” an administrator.",
        "bea set a new password for “eve”.",
        "bea revoked the API token “test”.",
        "bea disabled the account “eve”.",
        "bea set a new password for “bea”.",
    ]


def test_changes_have_names_and_old_values_but_no_secret(boss, profile):
    before = len(trail(boss))
    boss.patch(f"teams/{boss.team['id']}", lead=boss.agents["Writer"], name="ThreadBridge")
    boss.patch(f"profiles/{profile.id}", api_key="sk-new", tools={"run_command": "deny"})
    boss.delete(f"artifacts/{boss.upload('a.txt', 'A')['id']}")
    team, model, *files = trail(boss)[before:]
    assert team.startswith("bea changed the team “ThreadBridge”. Changes: ")
    assert "lead from “Lead” to “Writer”" in team
    assert (
        model
        == "bea saved the model “default”. Changes: run command from “the default” to “deny”; api key was replaced."
    )
    assert files == ["bea saved the file “a.txt”.", "bea deleted version 1 of the file “a.txt” for good."]


def test_a_direct_chat_shows_only_that_something_happened(boss, outsider):
    chat = outsider.post(f"agents/{outsider.agents['Lead']}/chat")
    outsider.upload("resignation.txt", "I quit", chat["default_topic"])
    assert trail(boss)[-1] == "eve saved the file (in a direct chat)."


def test_every_type_of_event_that_has_an_actor_has_a_sentence(boss):
    types = boss.get("/api/schema")["components"]["schemas"]["KnownEvent"]["discriminator"]["mapping"].keys()
    without = {"budget.alert", "goal.usage", "mark.saved", "message.created", "message.updated"}
    assert types - SENTENCES.keys() == {*without, "routine_run.ended", "verdict.created", "verdict.updated"}


def test_sign_ins_and_changes_by_the_environment_are_there_too(boss, outsider, configure):
    before = len(trail(boss))
    for page in ("/login", "/admin/login/"):
        Client().post(page, {"username": "bea", "password": PASSWORD})
    assert whole_trail(boss)[-3:] == ["bea signed in."] * 3
    configure(model="scripted", api_key="sk-secret-key")
    configure(model="larger", api_key="sk-new")
    changes = "Changes: model from “scripted” to “larger”; api key was replaced."
    assert trail(boss)[before:] == [f"The server's environment saved the model “default”. {changes}"]
