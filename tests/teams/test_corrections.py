from tests.support.model import call, meanwhile
from tests.teams.knowledge.conftest import prompt_in, sent


def test_agents_see_an_edit_and_nothing_keeps_the_old_words(office, model):
    path = f"messages/{office.say('The code is walrus')['id']}"
    office.work()
    assert office.all("search?q=walrus")
    assert office.patch(path, text="The code is otter")["edited_at"]
    prompt = prompt_in(office, model, office.topic)
    assert ("otter" in prompt, "walrus" in prompt) == (True, False)
    assert "walrus" not in str([office.all("events"), office.all("search?q=walrus")])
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
    assert "Use euros" in sent(model.asked("Lead")[3])


def test_only_ones_own_words_change_and_never_a_goals_request(office, colleague):
    office.say("Hello")
    office.work()
    office.deliver("Write a report")
    mine, reply, request = (f"messages/{one['id']}" for one in office.messages(kind="text"))
    for who, path, status in [(colleague, mine, 403), (office, reply, 403), (office, request, 409)]:
        assert who.refused("PATCH", path, text="Other")["status"] == who.refused("DELETE", path)["status"] == status
