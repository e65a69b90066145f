import threading

import pytest

from tests.support.chats import direct_topic
from tests.support.model import call, finish, write
from tests.support.office import in_background
from tests.support.receivers import PushService
from tests.support.rest import PASSWORD, eventually
from yaoyao.jobs import jobs
from yaoyao.notifications import outbound
from yaoyao.notifications.models import Channel

DELAY = 21


@pytest.fixture
def push(office, receiver):
    service = PushService(receiver)
    service.path_in_rest = f"channels/{service.subscribe(office)['id']}"
    return service


def confirm_address(office, mailbox, address="ada@example.com"):
    assert office.send("POST", "me/email", {"email": address, "password": PASSWORD}).status_code == 202
    assert office.browser().get(mailbox.last_link()).status_code == 302
    mailbox.messages.clear()


def deliver(office, model):
    model.will("Lead", [write("a.md", "The report"), finish()])
    office.deliver()
    assert office.outcome()["status"] == "completed"


def test_a_result_is_sent_once_to_each_channel_and_links_to_its_delivery(office, model, push, mailbox, clock):
    confirm_address(office, mailbox)
    deliver(office, model)
    assert push.messages == mailbox.messages == []
    office.wait(clock, DELAY)
    office.wait(clock, 3600)
    (pushed,), (mail,) = push.messages, mailbox.messages
    assert pushed["title"] == mail["Subject"] == "Completed: General"
    assert pushed["url"] == f"/topics/{office.topic}#delivery"
    assert mailbox.last_link().endswith(pushed["url"])
    assert mail.recipients == ["ada@example.com"]


def test_what_was_seen_or_answered_is_not_sent(office, colleague, model, push, clock):
    deliver(office, model)
    office.post(f"topics/{office.topic}/read")
    model.will("Lead", call("ask_user", question="Which?"))
    office.say("Go", topic=office.new_topic())
    office.work()
    colleague.post(f"approvals/{office.all('approvals')[0]['id']}/answer", text="That one")
    office.wait(clock, DELAY)
    assert push.messages == []


def test_a_burst_becomes_one_message(office, colleague, model, push, mailbox, clock):
    confirm_address(office, mailbox)
    model.will("Lead", call("ask_user", question="Which week?"))
    office.say("Go")
    office.work()
    mention = colleague.say("@ada look", topic=(other := office.new_topic()))
    office.wait(clock, DELAY)
    (pushed,), (mail,) = push.messages, mailbox.messages
    assert (pushed["title"], pushed["url"]) == ("2 things need you", "/inbox")
    assert "Lead has a question: General\r\nWhich week?" in mail.get_content()
    assert f"/topics/{other}?at={mention['number']}" in mail.get_content()


def test_each_person_chooses_what_goes_where(office, colleague, model, push, clock):
    office.patch(push.path_in_rest, subscribed=["mention"])
    deliver(office, model)
    colleague.say("@ada look")
    office.wait(clock, DELAY)
    assert [one["title"] for one in push.messages] == ["eve mentioned you: General"]


def test_an_approval_and_a_budget_alert_are_sent(office, model, push, clock):
    model.will("Lead", call("propose_routine", name="A", request="B", cron="0 9 * * 1"))
    office.say("Every Monday", topic=office.new_topic())
    office.wait(clock, 0)
    office.wait(clock, DELAY)
    office.deliver(budget={"tokens": 10})
    office.work()
    office.wait(clock, DELAY)
    assert push.messages[0]["title"] == "Lead needs your approval: Another"
    assert "A budget is running out" in str(push.messages[1])
    assert "budget" in [one["kind"] for one in office.all("inbox")]


def test_a_direct_chat_is_told_only_to_its_person(office, colleague, model, push, receiver, clock):
    (theirs := PushService(receiver, "/eve")).subscribe(colleague)
    colleague.topic = direct_topic(colleague)
    deliver(colleague, model)
    colleague.say("@ada a secret")
    colleague.say("Again")
    model.will("Lead", call("ask_user", question="Which?"))
    office.wait(clock, 0)
    office.wait(clock, DELAY)
    assert (push.messages, len(theirs.messages)) == ([], 1)


def test_someone_who_was_removed_meanwhile_is_sent_nothing(office, colleague, receiver, clock):
    (theirs := PushService(receiver)).subscribe(colleague)
    office.say("@eve the figures")
    office.delete(f"people/{colleague.user.pk}")
    office.wait(clock, DELAY)
    assert theirs.messages == []


def test_names_stay_text_in_a_mails_headers(office, model, mailbox, clock):
    confirm_address(office, mailbox)
    office.patch(f"topics/{office.topic}", title="=?utf-8?q?a=0ABcc:_eve@example.com?= 周报")
    deliver(office, model)
    office.wait(clock, DELAY)
    (mail,) = mailbox.messages
    assert mail["Subject"].strip() == "Completed: = ?utf-8?q?a=0ABcc:_eve@example.com?= 周报"
    assert (mail["Bcc"], mail.recipients) == (None, ["ada@example.com"])


def test_a_failure_is_shown_and_tried_again(office, model, mailbox, clock):
    confirm_address(office, mailbox)
    mailbox.refuses = True
    deliver(office, model)
    office.wait(clock, DELAY)
    (channel,) = office.all("channels")
    assert "Try later" in channel["last_error"]
    assert office.refused("POST", f"channels/{channel['id']}/test")["code"] == "not_sent"
    mailbox.refuses = False
    office.wait(clock, 6)
    assert (len(mailbox.messages), office.all("channels")[0]["last_error"]) == (1, "")


def test_a_subscription_that_has_ended_is_removed(office, model, push, clock):
    assert push.subscribe(office)["id"] in push.path_in_rest
    assert office.post(f"{push.path_in_rest}/test")["last_sent_at"]
    push.site.serve(push.path, "", status=410)
    deliver(office, model)
    office.wait(clock, DELAY)
    assert office.all("channels") == []


def test_a_push_endpoint_obeys_the_guard_when_it_is_saved_and_when_it_is_used(office, push, settings):
    settings.NOTIFY_PRIVATE_HOSTS = []
    assert "private address" in office.refused("POST", f"{push.path_in_rest}/test")["message"]
    other = PushService(push.site, "/other").subscription
    assert "private address" in office.refused("POST", "channels", kind="push", subscription=other)["message"]
    assert push.site.requests == []
    assert push.site.host not in str(list(Channel.objects.values())) + str(office.all("events"))


def test_receivers_that_hang_take_only_a_few_threads(transactional_db):
    release, waiting = threading.Event(), []
    hang = outbound.sender(lambda job: waiting.append(job) or release.wait(30))
    with in_background(hang, 1), in_background(hang, 2), in_background(hang, 3):
        eventually(lambda: len(waiting) == outbound.SENDERS_OF_A_KIND)
        assert hang(5) > jobs.after(0)
        release.set()
    assert 5 not in waiting


@pytest.mark.parametrize("keeps", [True, False])
def test_a_new_password_removes_the_channels_that_a_thief_could_have_added(office, push, keeps):
    office.post("me/password", old_password=PASSWORD, new_password="another long phrase", keep_tokens=keeps)
    assert len(office.all("channels")) == keeps


def test_a_test_message_that_arrives_ends_the_back_off(office, colleague, push, clock):
    Channel.objects.update(failures=7, retry_at=jobs.after(12 * 3600))
    colleague.say("@ada look")
    office.wait(clock, DELAY)
    office.post(f"{push.path_in_rest}/test")
    office.work()
    assert [one["title"] for one in push.messages] == ["A test from Yaoyao", "eve mentioned you: General"]
