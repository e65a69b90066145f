"""Events are enough for a client to catch up."""

import importlib
import pkgutil
import sys
import uuid
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from django.db.transaction import Atomic

from artifacts.skills.actions import give_skill
from runtimes.bundled.actions import give_up
from runtimes.bundled.models import HostedRun
from runtimes.manager.actions.deployments import grant_runtime
from teams.goals.actions.judging import break_off
from teams.goals.models import Goal
from teams.reviews import reviewers
from teams.staffing.actions import remove_keyword, save_keyword
from tests.support.model import REVIEWER, assign, call, checked, finish, http_error, review, ruling, set_criteria, write
from tests.support.office import Office
from tests.support.receivers import PushService
from tests.support.rest import PASSWORD
from tests.support.schema import assert_described
from yaoyao.accounts.access import admin, person
from yaoyao.accounts.actions import colleagues
from yaoyao.accounts.actions import users as accounts
from yaoyao.accounts.models import User
from yaoyao.accounts.retention import prune_events
from yaoyao.agents.actions.agents import give_missing_models
from yaoyao.agents.actions.profiles import delete_profile, grant_profiles, save_profile, share_profiles
from yaoyao.agents.actions.tool_servers import remove_tool_server, save_tool_server
from yaoyao.events.models import Event
from yaoyao.sso import actions as sso
from yaoyao.worker import sweep


def every_action():
    """The functions of an `actions` module that open a transaction."""
    found = {}
    for package in ("yaoyao", "artifacts", "teams", "runtimes"):
        for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            if ".actions" in module.name:
                for name, function in vars(importlib.import_module(module.name)).items():
                    cells = getattr(function, "__closure__", None) or []
                    if any(isinstance(cell.cell_contents, Atomic) for cell in cells):
                        found[function.__wrapped__.__code__] = name
    return found


@contextmanager
def noting_calls(called):
    enter = Atomic.__enter__

    def noting(atomic):
        # As a decorator, it is entered by a wrapper that holds the action as `func`.
        called.add(getattr(sys._getframe(1).f_locals.get("func"), "__code__", None))
        return enter(atomic)

    with patch.object(Atomic, "__enter__", noting):
        yield


@pytest.mark.system
@pytest.mark.postgres_is_enough
def test_after_every_action_the_events_add_up_to_what_rest_shows(profile, model, loopback, receiver):
    actions, called = every_action(), set()
    with noting_calls(called):
        boss = accounts.create_first_admin(accounts.setup_token(), "boss", PASSWORD)
        office = Office("ada")
    lead, writer = office.agents["Lead"], office.agents["Writer"]

    def on(title, what):
        return lambda: office.post(f"assignments/{office.assignment(title)['id']}/{what}")

    def own(kind):
        return next(f"{kind}/{one['id']}" for one in office.all(kind) if not one.get("is_built_in"))

    def lead_does(*calls):
        def step():
            model.replies.clear()
            model.will("Lead", list(calls), "That is all")
            office.say("Go on")
            office.work()
            assert model.refusals("Lead") == []

        return step

    def retry_in_a_passing_topic():
        topic = office.new_topic()
        model.will("Lead", http_error(401))
        office.say("Hello", topic=topic)
        office.work()
        office.post(f"messages/{office.replies(topic)[0]['id']}/retry")
        office.patch(f"topics/{topic}", archived=True)
        office.assert_events_add_up()
        assert office.send("DELETE", f"topics/{topic}").status_code == 204

    def correct_in_a_blank_topic():
        topic = office.browser().post(f"/teams/{office.team['id']}/topics/new").url.rpartition("/")[2]
        message = f"messages/{office.say('A tpyo', topic=topic)['id']}"
        office.patch(message, text="A typo")
        office.delete(message)

    def sign_on():
        terms = {"name": "Acme", "issuer": receiver.url, "client_id": "a", "client_secret": "b"}
        provider, claims = sso.save_provider(person(boss), **terms), sso.Claims("1", "", None, "")
        sso.link_identity(office.user, provider, claims)
        sso.unlink_identity(sso.sign_in(provider, claims))
        sso.remove_provider(person(boss))

    update = call("workspace_update_assignment", assignmentId="B", reason="Better", brief="New")
    model.always("Writer", lambda request: "Done" if request.step else call("ask_user", question="May I?"))
    model.always("Researcher", lambda request: "Done" if request.step else write("notes.md", "Some notes"))
    steps = [
        lambda: grant_profiles(boss, office.user, [profile]),
        lambda: accounts.note_new_password(office.user, by=boss, kept_tokens=office.user.tokens.all()),
        lambda: delete_profile(
            person(boss), save_profile(person(boss), None, name="spare", kind="acp", command="any").id
        ),
        lambda: give_missing_models(office.actor, profile.id),
        lambda: grant_profiles(boss, office.user, []),
        lambda: accounts.update_user(boss, office.user, is_admin=False),
        lambda: share_profiles(admin(boss, office.actor.workspace_id), office.user, False),
        lambda: share_profiles(admin(boss, office.actor.workspace_id), office.user, True),
        lambda: office.post("patterns", name="Ours", pattern="Flutter"),
        lambda: office.send("DELETE", f"patterns/{office.all('patterns')[0]['id']}"),
        lambda: remove_keyword(person(boss), save_keyword(person(boss), None, group="regulation", name="dora").id),
        lambda: accounts.note_sign_in(office.user),
        lambda: accounts.issue_token(office.user, "spare"),
        lambda: accounts.revoke_token(office.user, office.user.tokens.get(name="spare").id),
        lambda: save_profile(person(boss), profile.id, model="newer"),
        lambda: remove_tool_server(
            person(boss), profile.id, save_tool_server(person(boss), profile.id, None, name="shop", command="shop").id
        ),
        lambda: office.patch(f"agents/{writer}", instructions="Write"),
        lambda: office.patch(f"teams/{office.team['id']}", rules="Be brief"),
        lambda: office.post(f"agents/{writer}/chat"),
        lambda: accounts.set_monthly_budget(admin(boss, office.actor.workspace_id), tokens=10**9),
        lambda: office.patch("me", time_zone="Asia/Shanghai"),
        lambda: office.send("DELETE", f"invitations/{office.post('invitations')['id']}"),
        lambda: colleagues.join(boss, office.post("invitations")["link"].rpartition("/")[2]),
        lambda: colleagues.join_as_new_user(colleagues.invite(person(boss))[1], "newcomer", PASSWORD),
        lambda: office.send("DELETE", f"people/{boss.pk}"),
        lambda: office.post(f"topics/{office.topic}/read"),
        retry_in_a_passing_topic,
        lambda: office.upload("data.txt", "data"),
        lambda: office.upload("tool.py", "print(1)"),
        lambda: office.delete(f"artifacts/{office.upload('draft.txt', 'Unsent', draft=True)['id']}"),
        lambda: office.delete(f"artifacts/{office.upload('wrong.txt', 'Sent')['id']}"),
        lambda: office.ok("PUT", "instructions", {"text": "Use euros"}),
        lambda: office.delete(f"library/files/{office.add_to_library('prices.txt', 'Cheap')['id']}"),
        lambda: office.post("skills", text="---\nname: ours\ndescription: Ours\n---"),
        lambda: give_skill(office.actor, "ours", [uuid.UUID(writer)]),
        lambda: office.ok("PUT", own("skills"), {"text": "---\nname: mine\ndescription: Mine\n---"}),
        lambda: office.delete(own("skills")),
        lambda: office.post("memories", text="We are in Cork"),
        lambda: office.patch(own("memories"), text="We are in Galway"),
        lambda: office.delete(own("memories")),
        lead_does(call("remember", text="We close at five")),
        lambda: office.post(f"memories/{office.all('memories?status=proposed')[0]['id']}/approve"),
        lambda: office.post("routines", name="Weekly", team=office.team["id"], request="Report", cron="0 9 * * 1"),
        lambda: office.patch(own("routines"), paused=True),
        lambda: office.delete(own("routines")),
        lambda: PushService(receiver).subscribe(office),
        lambda: office.patch(own("channels"), subscribed=["result"]),
        lambda: office.delete(own("channels")),
        lambda: office.post("webhooks", url=receiver.serve("/hook", "", status=410), events=["memory"]),
        lambda: office.post("memories", text="We are in Sligo"),
        sweep,
        office.control,
        lambda: office.post(
            f"{own('webhooks')}/deliveries/{office.all(own('webhooks') + '/deliveries')[0]['id']}/retry"
        ),
        lambda: office.patch(own("webhooks"), events=["goal"]),
        lambda: office.delete(own("webhooks")),
        sign_on,
        lambda: office.post("standards", text="Be kind"),
        lambda: office.deliver("Report"),
        lambda: office.patch(own("standards"), text="Be very kind"),
        lambda: office.post(f"{office.goal_path}/waive", standard=office.all("standards")[0]["id"]),
        lambda: office.post(f"{office.goal_path}/waive", standard=office.all("standards")[0]["id"], waived=False),
        lambda: office.delete(own("standards")),
        lambda: break_off(Goal.objects.get(), "The disk failed"),
        lambda: office.ok("PUT", f"{office.goal_path}/criteria", {"expected_revision": 5, "criteria": ["Good"]}),
        lead_does(
            call("read_file", path="data.txt"),
            set_criteria(checked("notes.md")),
            assign("Researcher", "A"),
            assign("Writer", "B"),
            assign("Writer", "C"),
        ),
        lambda: office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", text="Yes"),
        lead_does(review("A"), update),
        on("B", "stop"),
        on("A", "retry"),
        office.work,
        on("A", "accept"),
        lambda: office.post(f"{office.goal_path}/stop"),
        lambda: office.post(f"topics/{office.topic}/stop"),
        lambda: office.post(f"{office.goal_path}/resume"),
        lead_does(finish(status="waiting")),
        on("C", "stop"),
        lambda: office.post(f"{office.goal_path}/confirm", expected_revision=office.goal()["revision"], index=0),
        office.work,
        lambda: reviewers.choose(admin(boss, office.actor.workspace_id), profile.id),
        lambda: office.deliver("Look again", sign_off=True),
        office.work,
        lead_does(call("workspace_resume_team_task"), call("read_file", path="notes.md")),
        lambda: office.post(f"{office.goal_path}/approve", expected_revision=office.goal()["revision"]),
        lambda: office.post(
            f"{office.goal_path}/request-changes", expected_revision=office.goal()["revision"], text="More"
        ),
        lead_does(write("more.md", "More notes"), finish()),
        lambda: office.post(f"{office.goal_path}/approve", expected_revision=office.goal()["revision"]),
        # These come late, since each team and topic makes every later snapshot slower.
        lambda: office.post("teams/from-template", template="writing"),
        lambda: office.post("teams/from-requirements", text="Build an app with Redis"),
        lambda: office.post("teams", name="Two", members=[lead, writer], lead=lead),
        office.new_topic,
        correct_in_a_blank_topic,
        lead_does(call("workspace_start_team_task", teamId="Two", title="Next", content="More")),
    ]
    deploying = [
        office.work,
        model.replies.clear,
        lambda: office.deploy("sub_agile"),
        office.work,
        lambda: office.post(office.deployment_path(f"/approvals/{office.all('approvals')[0]['id']}"), text="Yes"),
        office.control,
        lambda: office.post(office.deployment_path("/stop")),
        office.work,
        lambda: give_up(HostedRun.objects.get().id, "Too late"),
        lambda: grant_runtime(person(boss), "swarm", for_everyone=False),
        lambda: save_profile(None, profile.id, for_everyone=False),
    ]
    for stretch, status in [(steps, "completed"), (deploying, "cancelled")]:
        for step in stretch:
            with noting_calls(called):
                step()
            office.assert_events_add_up()
        assert office.goal()["status"] == status
    assert len(actions) > 25
    assert [name for code, name in actions.items() if code not in called] == []
    assert_described(
        {"prev": 0, **one} for one in Event.objects.exclude(audience="nobody").values("seq", "type", "data")
    )


def test_a_refused_action_leaves_no_event_and_numbers_have_no_holes(office):
    office.refused("POST", f"topics/{office.topic}/goal", request="Go", criteria=list("abcdefghijklm"))
    office.say("Hello")
    numbers = list(
        Event.objects.filter(workspace=office.actor.workspace_id).order_by("id").values_list("seq", flat=True)
    )
    assert numbers == list(range(1, len(numbers) + 1))
    assert "Go" not in [event["data"].get("text") for event in office.all("events")]


def test_prev_tells_a_hidden_event_from_a_lost_one(office):
    before = office.all("events")[-1]["seq"]
    accounts.update_user(Office("boss", is_admin=True).user, office.user, is_admin=True)
    User.objects.update(is_staff=False)
    office.new_topic()
    (frame,) = office.all(f"events?after={before}")
    assert (frame["prev"], frame["seq"]) == (before, before + 2)


def test_pruning_takes_only_the_servers_old_events_and_older_cursors_must_resync(office, clock):
    office.say("Hello")
    office.work()
    audited = Event.objects.exclude(actor_kind="system").count()
    clock.shift(31 * 24 * 3600)
    cursor = office.get("snapshot")["last_event"]
    office.say("Again")
    prune_events()
    assert Event.objects.filter(seq__lte=cursor).count() == audited
    assert office.all("events") == office.all(f"events?after={cursor}") != []
    last = office.get("snapshot")["last_event"]
    refusals = [office.refused("GET", f"events?after={after}") for after in (0, cursor - 1, last + 1)]
    assert {(one["status"], one["code"]) for one in refusals} == {(410, "resync")}
    assert office.all(f"events?after={last}") == []


@pytest.mark.parametrize("mode", ["team", "swarm"])
def test_the_events_add_up_when_the_tracer_and_the_reviewer_send_work_back(office, model, loopback, mode):
    office.upload("facts.md", "It was 310.")
    model.will(
        "Lead" if mode == "team" else "Planner", *([write("a.md", f"It was {n}."), finish()] for n in (890, 310))
    )
    model.will(REVIEWER, ruling("not_met"))
    office.deliver("Sum it up", mode=mode)
    office.work()
    assert len(office.messages(outcome="sent_back")) == 2
    office.assert_events_add_up()
