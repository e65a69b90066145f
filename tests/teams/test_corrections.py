from tests.support.chats import prompt_in, sent
from tests.support.model import call, finish, meanwhile, write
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
    assert page.count("ada has since edited or deleted the message.") == 1
    assert ("otters" in page, "seals" in page, tables_holding("walrus")) == (True, True, set())
