import pytest
from standardwebhooks import Webhook

from tests.support.chats import direct_topic
from tests.support.site import Site


@pytest.fixture
def hook(office, receiver):
    made = office.post("webhooks", url=receiver.serve("/hook", ""), events=["message.created"])
    receiver.path = f"webhooks/{made['id']}"
    receiver.texts = lambda: [
        Webhook(made["secret"]).verify(body, dict(headers))["data"].get("text")
        for *_line, headers, body in receiver.requests
    ]
    return receiver


def test_events_arrive_signed_in_order_and_once(office, colleague, hook, clock):
    for text in ("@eve one", "@eve 两"):
        office.say(text)
    office.wait(clock, 5)
    office.wait(clock, 5)
    assert hook.texts() == ["@eve one", "@eve 两"]
    assert [(one["status"], one["attempts"]) for one in office.all(f"{hook.path}/deliveries")] == [("delivered", 1)] * 2


def test_nothing_of_a_direct_chat_is_sent_even_the_owners(office, hook, clock):
    office.say("A secret", topic=direct_topic(office))
    office.wait(clock, 5)
    office.wait(clock, 5)
    assert hook.requests == office.all(f"{hook.path}/deliveries") == []


def test_a_failure_is_retried_with_back_off_under_the_same_id(office, colleague, hook, clock):
    hook.serve("/hook", "", status=500)
    office.say("@eve one")
    counts = []
    for seconds in (0, 2, 4, 20, 11):
        office.wait(clock, seconds)
        counts.append(len(hook.requests))
    assert counts == [1, 1, 2, 2, 3]
    assert "HTTP 500" in office.all(f"{hook.path}/deliveries")[0]["last_error"]
    hook.serve("/hook", "")
    office.wait(clock, 121)
    assert office.all(f"{hook.path}/deliveries")[0]["status"] == "delivered"
    assert len({headers["webhook-id"] for *_line, headers, _body in hook.requests}) == 1


@pytest.mark.parametrize(("status", "attempts"), [(410, 1), (500, 8)])
def test_a_receiver_that_is_gone_is_turned_off_until_its_owner_turns_it_on(
    office, colleague, hook, clock, status, attempts
):
    hook.serve("/hook", "", status=status)
    office.say("@eve one")
    for _try in range(9):
        office.wait(clock, 13 * 3600)
    (delivery,) = office.all(f"{hook.path}/deliveries")
    assert (delivery["status"], len(hook.requests), office.get(hook.path)["is_active"]) == ("failed", attempts, False)
    hook.serve("/hook", "")
    office.patch(hook.path, is_active=True)
    office.post(f"{hook.path}/deliveries/{delivery['id']}/retry")
    office.work()
    assert office.all(f"{hook.path}/deliveries")[0]["status"] == "delivered"


def test_what_was_deleted_before_its_retry_is_not_sent(office, colleague, hook, clock):
    hook.serve("/hook", "", status=500)
    office.say("@eve a mistake", topic=(topic := office.new_topic()))
    office.wait(clock, 0)
    office.delete(f"topics/{topic}")
    office.wait(clock, 60)
    assert len(hook.requests) == 1


def test_a_webhook_obeys_the_guard_and_follows_no_redirect(office, hook):
    with Site() as unlisted:
        assert "private address" in office.refused("POST", "webhooks", url=unlisted.url)["message"]
        hook.serve("/hook", "", status=307, Location=unlisted.url)
        assert "HTTP 307" in office.refused("POST", f"{hook.path}/test")["message"]
        assert unlisted.requests == []
    assert office.refused("POST", "webhooks", url="file:///etc/passwd")["details"] == {"field": "url"}
    assert office.refused("POST", "webhooks", url=hook.url, events=["verdicts"])["details"] == {"field": "events"}


def test_only_the_workspaces_owner_has_webhooks(colleague, hook):
    assert colleague.refused("POST", "webhooks", url=hook.url)["status"] == 403
    assert (colleague.all("webhooks"), colleague.refused("GET", hook.path)["status"]) == ([], 404)
