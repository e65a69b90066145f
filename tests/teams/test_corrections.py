import pytest

from tests.support.chats import chat_with_a_finished_task, prompt_in, sent
from tests.support.model import REVIEWER, call, finish, meanwhile, write
from tests.support.stored import tables_holding


def test_agents_see_an_edit_and_nothing_keeps_the_old_words(office, model):
    path = f"messages/{office.say('The code is walrus')['id']}"
    office.work()
    assert office.all("search?q=walrus")
    assert office.patch(path, text="The code is otter")["edited_at"]
    prompt = prompt_in(office, model, office.topic)
    assert ("otter" in prompt, "walrus" in prompt) == (True, False)
    assert (office.all("search?q=walrus"), tables_holding("walrus")) == ([], set())
    office.assert_events_add_up()


def test_a_deleted_message_is_answered_by_no_one_and_reaches_no_one(office, colleague, model):
    office.delete(f"messages/{office.say('@Lead @eve the walrus')['id']}")
    assert "walrus" not in prompt_in(office, model, office.topic)
    assert len(model.requests) == 1
    assert (colleague.all("inbox"), office.messages()[0]["outcome"]) == ([], "deleted")
    assert "walrus" not in str(colleague.all("events"))


def test_a_lead_at_work_is_woken_by_an_edit(office, model):
    path = f"messages/{office.say('Use dollars')['id']}"
    office.work()
    model.will("Lead", meanwhile(lambda: office.patch(path, text="Use euros"), call("list_files")), "On it")
    office.deliver()
    office.work()
    next_step, next_turn = model.asked("Lead")[2:4]
    for request in (next_step, next_turn):
        assert ("Use euros" in sent(request), "Use dollars" in sent(request)) == (True, False)


def test_a_running_reply_goes_on_with_the_edited_words(office, model):
    path = f"messages/{office.say('The walrus')['id']}"
    model.will("Lead", meanwhile(lambda: office.patch(path, text="The otter"), call("list_files")), "Yes")
    office.work()
    prompt = sent(model.asked("Lead")[1])
    assert ("otter" in prompt, "walrus" in prompt) == (True, False)


def test_deleting_every_waiting_message_leaves_no_reply(office, model):
    for message in [office.say("@Writer one"), office.say("@Writer two")]:
        office.delete(f"messages/{message['id']}")
    office.work()
    assert (model.requests, [one["outcome"] for one in office.messages()]) == ([], ["deleted"] * 2)
    office.assert_events_add_up()


def test_a_title_follows_the_message_that_it_was_taken_from(office):
    office.topic = office.post(f"teams/{office.team['id']}/topics")["id"]
    path = f"messages/{office.say('The password is walrus')['id']}"
    office.patch(path, text="The password is otter")
    assert office.get(f"topics/{office.topic}")["title"] == "The password is otter"
    office.delete(path)
    assert office.get(f"topics/{office.topic}")["title"] == "New topic"
    assert "password is" not in str(office.all("events"))


def test_a_deleted_answer_leaves_the_question_too(office, model):
    model.will("Lead", call("ask_user", question="Which animal?"), "Thanks")
    office.say("Draw one")
    office.work()
    path = f"messages/{office.say('walrus')['id']}"
    assert office.refused("DELETE", path)["status"] == 409
    office.work()
    office.delete(path)
    assert "walrus" not in prompt_in(office, model, office.topic) + str(office.all("events"))
    assert "walrus" not in office.browser().get(f"/topics/{office.topic}").text


def test_only_ones_own_words_change_and_never_a_goals_request(office, colleague):
    office.say("Hello")
    office.work()
    office.deliver("Write a report")
    mine, reply, request = (f"messages/{one['id']}" for one in office.messages(kind="text"))
    for who, path, status in [(colleague, mine, 403), (office, reply, 403), (office, request, 409)]:
        assert who.refused("PATCH", path, text="Other")["status"] == who.refused("DELETE", path)["status"] == status


def test_deleted_words_leave_what_agents_found_by_searching_in_any_topic(office, model):
    path = f"messages/{office.say('The code is walrus')['id']}"
    office.work()
    model.will("Lead", call("search_messages", text="code"), "Found", call("search_topics", query="code"), "Found")
    office.say("Look for it")
    office.work()
    office.topic = office.new_topic()
    office.say("What did I say earlier, in the other topic?")
    office.work()
    assert "walrus" in sent(model.asked("Lead")[-1])

    office.delete(path)
    office.work()
    assert tables_holding("walrus") == set()


def test_a_turn_that_was_waiting_loses_the_old_words_once_it_has_ended(office, model, clock):
    model.will("Lead", call("ask_user", question="Sure?"))
    path = f"messages/{office.say('The code is walrus')['id']}"
    office.work()
    office.patch(path, text="The code is otter")
    office.work()
    office.post(f"topics/{office.topic}/stop")
    office.wait(clock, 60)
    assert tables_holding("walrus") == set()


def test_the_evidence_loses_only_the_passages_that_are_gone(office, model):
    said = ["We sold 310 walruses. We bought 420 otters.", "We kept 530 seals."]
    first, _second = (f"messages/{office.say(text)['id']}" for text in said)
    office.work()
    model.will("Lead", [write("memo.md", "We sold 310, bought 420 and kept 530."), finish()])
    office.deliver("Write a memo")
    assert office.outcome()["status"] == "completed"

    office.patch(first, text="We bought 420 otters.")
    office.work()
    page = office.browser().get(f"/files/{office.newest('memo.md')['id']}").text
    assert "3 figures traced, 1 with a source that was since changed or deleted" in page
    assert (page.count('class="claim is-outdated is-figure"'), page.count("claim is-traced is-figure")) == (1, 2)
    assert page.count("ada has since edited or deleted the message.") == 1
    assert ("otters" in page, "seals" in page, tables_holding("walrus")) == (True, True, set())


def test_deleting_a_later_message_that_begins_like_an_answer_leaves_the_answer(office, model):
    model.will("Lead", call("ask_user", question="Red?"), "Thanks")
    for text in ("Draw it", "No, use the blue one", "No"):
        last = office.say(text)
        office.work()
    office.delete(f"messages/{last['id']}")
    assert [one["answer"] for one in office.all("approvals")] == ["No, use the blue one"]


def test_a_message_that_became_the_request_of_another_chats_goal_cannot_be_deleted(office, model):
    chat = chat_with_a_finished_task(office, model)
    resume = call("workspace_resume_team_task", goalId=office.all("goals")[0]["id"])
    model.will("Lead", resume, "Resumed", [write("a.md", "More text"), finish()])
    request = office.say("Make it longer", topic=chat)
    office.work()
    assert office.refused("DELETE", f"messages/{request['id']}")["status"] == 409
    office.delete(f"messages/{office.say('Make it', topic=chat)['id']}")


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_later_message_that_named_its_topic_takes_the_title_along(office, is_renamed):
    office.topic = office.post(f"teams/{office.team['id']}/topics")["id"]
    office.delete(f"messages/{office.say('Oops')['id']}")
    path = f"messages/{office.say('The password is walrus')['id']}"
    if is_renamed:
        office.patch(f"topics/{office.topic}", title="Mine")
    office.delete(path)
    assert office.get(f"topics/{office.topic}")["title"] == ("Mine" if is_renamed else "New topic")
    assert "walrus" not in str(office.all("events"))


def test_a_running_turn_and_a_review_lose_the_deleted_words_that_they_had_read(office, model, clock):
    path = f"messages/{office.say('The code is walrus')['id']}"
    office.work()
    model.will("Lead", [write("a.md", "Hello there"), finish()])
    model.will(REVIEWER, call("read_messages"))
    office.deliver("Write a memo")
    office.work()
    model.will("Lead", call("search_messages", text="code"), meanwhile(lambda: office.delete(path), call("list_files")))
    office.say("Look for it")
    office.work()
    assert ["walrus" in sent(request) for request in model.asked("Lead")[-2:]] == [True, False]
    office.wait(clock, 60)
    assert tables_holding("walrus") == set()


def test_evidence_goes_with_a_changed_decimal_point_but_not_with_the_same_words_in_another_topic(office, model):
    def page():
        return office.browser().get(f"/files/{office.newest('memo.md')['id']}").text

    elsewhere, own = (office.say("It costs 125 dollars.", topic=one) for one in (office.new_topic(), office.topic))
    office.work()
    model.will("Lead", [write("memo.md", "The price is 125 dollars."), finish()])
    office.deliver("Write a memo")
    office.work()
    office.delete(f"messages/{elsewhere['id']}")
    assert "has since edited" not in page()
    office.patch(f"messages/{own['id']}", text="It costs 12.5 dollars.")
    assert "has since edited" in page()
