from datetime import timedelta
from decimal import Decimal

from django.contrib import admin
from django.contrib.messages import get_messages
from django.test import Client

from teams.models.usage import MonthlyUsage, this_month
from tests.support.chats import direct_topic
from tests.support.office import Office
from yaoyao.accounts.models import Invitation, Token, User, Workspace
from yaoyao.agents.models import Profile
from yaoyao.events.models import Event


def act(boss, listing, action, *ids):
    """The line that each row got."""
    response = boss.browser().post(
        f"/admin/{listing}/", {"action": action, "_selected_action": ids, "confirmed": "Yes"}
    )
    assert response.status_code == 302
    return sorted((line.level_tag, line.message) for line in get_messages(response.wsgi_request))


def test_every_list_has_a_search_and_filters_that_work(office, boss):
    office.deliver()
    browser = boss.browser()
    for one in admin.site._registry:
        listing = f"/admin/{one._meta.app_label}/{one._meta.model_name}/"
        rows = browser.get(listing).context["cl"]
        assert rows.search_fields, listing
        assert rows.list_filter, listing
        for offered in rows.filter_specs:
            link = list(offered.choices(rows))[-1]["query_string"]
            assert browser.get(f"{listing}{link}&q=a").status_code == 200, listing + link


def test_no_secret_is_shown_or_can_be_filtered_by(office, boss, profile):
    office.post("invitations")
    browser, token, invitation = boss.browser(), office.user.tokens.get(), Invitation.objects.get()
    for listing, row, field in [
        ("accounts/token", token, "digest"),
        ("accounts/invitation", invitation, "digest"),
        ("accounts/user", office.user, "password"),
        ("agents/profile", profile, "sealed_api_key"),
    ]:
        for path in (f"/admin/{listing}/", f"/admin/{listing}/{row.pk}/change/"):
            page = browser.get(path)
            assert page.status_code == 200
            assert getattr(row, field).split("$")[-1][:6] not in page.text
        assert browser.get(f"/admin/{listing}/?{field}__startswith=a").status_code == 400
    assert browser.get("/admin/events/event/?data__text__startswith=a").status_code == 400
    assert browser.post(f"/admin/accounts/invitation/{invitation.pk}/change/", {"note": "x"}).status_code == 403


def test_each_tested_profile_gets_its_own_result(boss, profile, model):
    broken = boss.post("profiles", name="Broken", kind="acp", command="/no/such/program", is_trusted=True)
    Profile.objects.filter(id=profile.id).update(calls_tools=False)
    failed, passed = act(boss, "agents/profile", "test", profile.id, broken["id"])
    assert passed == ("success", "default: The test passed")
    assert (failed[0], failed[1].split(":")[0]) == ("error", "Broken")
    assert Profile.objects.get(id=profile.id).calls_tools


def test_stopping_goals_reports_one_that_has_ended_and_leaves_direct_chats_alone(office, boss):
    ended = office.deliver("Ended")
    office.post(f"{office.goal_path}/stop")
    office.work()
    office.topic = direct_topic(office)
    private = office.deliver("Private")
    office.topic = office.new_topic()
    running = office.deliver("Running")
    lines = act(boss, "goals/goal", "stop", running["id"], private["id"])
    assert lines == [("success", "Running: Stopped")]
    assert (office.goal()["status"], office.goal()["reason"]) == ("cancelled", "bea stopped it.")
    assert office.get(f"goals/{private['id']}")["status"] == "running"

    office.topic = office.new_topic("Blocked")
    blocked = office.deliver("Blocked")
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    assert [level for level, _ in act(boss, "goals/goal", "stop", blocked["id"], ended["id"])] == ["error", "success"]


def test_an_admin_disables_others_but_not_themself_and_grants_stay(boss, profile):
    bob = Office("bob")
    boss.patch(f"profiles/{profile.id}", workspaces=[str(bob.actor.workspace_id)])
    assert act(boss, "accounts/user", "disable", boss.user.pk, bob.user.pk) == [
        ("error", "bea: You cannot take away your own access. Ask another admin."),
        ("success", "bob: Disabled"),
    ]
    assert [user.username for user in User.objects.filter(is_active=True)] == ["bea"]
    assert bob.send("GET", "agents").status_code == 401
    assert profile.workspaces.get().id == bob.actor.workspace_id


def test_a_revoked_token_stops_working_and_the_trail_names_the_admin(boss, outsider):
    assert act(boss, "accounts/token", "revoke", outsider.user.tokens.get().id) == [("success", "test: Revoked")]
    assert outsider.send("GET", "agents").status_code == 401
    assert Token.objects.get().user == boss.user
    assert Event.objects.filter(type="token.removed").values_list("actor_kind", "actor_name").get() == ("admin", "bea")


def test_an_admin_resets_a_password_which_ends_its_sessions(boss, outsider):
    signed_in, page, new = outsider.browser(), f"/admin/accounts/user/{outsider.user.pk}", "another long phrase"
    assert f"{page}/password/" in boss.browser().get(f"{page}/change/").text
    assert boss.browser().post(f"{page}/password/", {"password1": new, "password2": new}).status_code == 302
    assert Client().login(username="eve", password=new)
    assert signed_in.get("/account").status_code == 302
    assert Event.objects.get(type="user.updated").actor_name == "bea"


def test_workspaces_show_and_sort_by_this_months_usage(office, boss, outsider):
    ours, theirs, used = office.actor.workspace_id, outsider.actor.workspace_id, MonthlyUsage.objects.create
    used(workspace_id=ours, model_calls=2, input_tokens=1000, output_tokens=234, known_cost_usd=Decimal("1.5"))
    used(workspace_id=theirs, model_calls=7, input_tokens=10, unpriced_calls=7)
    used(workspace_id=theirs, model_calls=1, input_tokens=10**6, month=this_month() - timedelta(days=1))

    def sorted_by(column):
        place = admin.site._registry[Workspace].list_display.index(column)
        return boss.browser().get(f"/admin/accounts/workspace/?o=-{place}")

    assert [one.name for one in sorted_by("calls").context["cl"].result_list] == ["eve", "ada", "bea"]
    page = sorted_by("cost")
    assert page.context["cl"].result_list[0].name == "ada"
    assert [one.tokens for one in sorted_by("tokens").context["cl"].result_list] == [1234, 10, 0]
    assert all(shown in page.text for shown in ("1,234", "$1.50", "plus calls with no price"))
