"""Long turns and long chats stay within the window, forget neither the request nor the criteria, and hit the cache."""

import json
from itertools import pairwise

import pytest
from django.db import connections

from teams.models import ChatSummary, Message
from tests.runtimes.conftest import says
from tests.support.model import SUMMARISER, assign, call, checked, finish, http_error, ruling, write
from yaoyao.agents.models import Profile
from yaoyao.demo.endpoint import Say

RULE = "Always answer in French"


def read(path="big.txt", **more):
    return call("read_file", path=path, **more)


def whole(request):
    return json.dumps(request.body["messages"], ensure_ascii=False)


def chat_grows(office, messages, size=600):
    """People talk, and no agent is asked."""
    last = Message.objects.filter(topic=office.topic).count()
    fields = {"topic_id": office.topic, "author_kind": "person", "author_id": "0", "author_name": "bob"}
    rows = [Message(number=last + n, text=f"Note {last + n} " + "x" * size, **fields) for n in range(1, messages + 1)]
    Message.objects.bulk_create(rows)


def test_old_results_give_way_first_and_say_how_to_get_them_back(office, model, provider):
    mock = provider("local", window=8000, context_window=8000)
    office.upload("big.txt", "word " * 10_000)
    model.will("Lead", call("ask_user", question="Which?"), *(read(offset=n) for n in range(6)))
    says(office, "Read it")
    says(office, "The long one. " * 40)
    answer, *cleared, latest = model.requests[-1].results
    assert (mock.refusals, model.asked(SUMMARISER), len(cleared)) == ([], [], 5)
    assert (answer["answer"][:12], latest["content"][:4]) == ("The long one", "word")
    assert cleared[0] == {
        "ok": True,
        "path": "big.txt",
        "cleared": "Removed to make room. To see it again, make the same call.",
    }


def test_a_long_turn_is_summarised_and_keeps_the_goal_as_it_stands(office, model, provider):
    mock = provider("anthropic", window=12_000, context_window=12_000)
    own = call("workspace_update_team_goal", acceptanceCriteria=[{"text": "It rhymes"}])
    model.will("Lead", own, *(write("a.md", f"Draft {n} " + "la " * 900) for n in range(20)), finish())
    model.always(SUMMARISER, "Drafts so far: many")
    office.deliver("Write a poem", {"text": "It is about rain"})
    goal = office.outcome()
    assert (goal["status"], mock.refusals) == ("completed", [])
    assert all(
        all(part in whole(one) for part in ("Write a poem", "about rain", "It rhymes"))
        for one in model.asked("Lead")[1:]
    )
    assert "Drafts so far" in model.asked("Lead")[-1].task
    assert "Drafts so far" in model.asked(SUMMARISER)[1].task
    assert goal["usage"]["model_calls"] == len(model.requests)
    assert "Summarised its earlier steps" in office.browser().get(f"/turns/{office.turns()[0]['id']}").text


@pytest.mark.parametrize("failure", [http_error(500), Say(), Say("Half of a sum", finish_reason="length")])
def test_a_summary_that_fails_replaces_nothing(office, model, configure, failure):
    configure(context_window=8000)
    model.will("Lead", *(write("a.md", f"Draft {n} " + "la " * 900) for n in range(8)))
    model.always(SUMMARISER, failure)
    says(office, "Write")
    last = model.asked("Lead")[-1]
    assert (office.replies()[0]["status"], len(model.asked(SUMMARISER)), len(last.results)) == ("complete", 1, 8)
    assert ("Draft 0" in whole(last), "Half of" in whole(last)) == (True, False)


def test_results_that_are_too_large_together_are_cut_and_not_lost(office, model, provider):
    mock = provider("local", window=8000, context_window=8000)
    office.upload("big.txt", "word " * 10_000)
    model.will("Lead", [read(offset=n) for n in range(8)])
    says(office, "Read it")
    results = model.requests[-1].results
    assert (mock.refusals, len(results)) == ([], 8)
    assert all("word word" in one["beginning"] and "Ask for less" in one["cut"] for one in results)


@pytest.mark.parametrize("name", ["anthropic", "openai", "gemini", "qwen", "local"])
def test_a_wrong_window_corrects_itself_after_one_overflow(office, model, provider, configure, name):
    mock = provider(name, window=9000, context_window=200_000)
    office.upload("big.txt", "word " * 20_000)
    if name == "gemini":
        chat_grows(office, 80)
    for _turn in range(2):
        model.will("Lead", read(), read(offset=5))
        says(office, "Read it")
    assert ([reply["status"] for reply in office.replies()], len(mock.refusals)) == (["complete"] * 2, 1)
    assert (Profile.objects.get().learnt_window, configure(context_window=9000).learnt_window) == (9000, None)


def test_an_overflow_that_names_no_size_is_guessed_and_one_that_stays_is_named(office, model):
    overflow = http_error(400, "Too long", code="context_length_exceeded")
    office.upload("big.txt", "word " * 10_000)
    model.will("Lead", [read(), read(offset=1), read(offset=2)], overflow, "It fits", *[overflow] * 3)
    says(office, "Read it")
    assert len(whole(model.requests[2])) < 0.6 * len(whole(model.requests[1]))
    assert 8000 < Profile.objects.get().learnt_window < 16_000
    says(office, "Again")
    fits, fails = office.replies()
    assert (fits["text"], "too long for the model" in fails["detail"]) == ("It fits", True)


def test_a_long_chat_is_summarised_once_and_then_only_grows(office, model):
    model.always(SUMMARISER, lambda request: f"ada said: {RULE}" if RULE in request.task else "Nothing")
    says(office, "Hello there, and welcome to this chat")
    says(office, RULE)
    chat_grows(office, 200)
    for text in ("One", "Two", "Three"):
        says(office, text)
    first, _second, third = (request.body["messages"] for request in model.asked("Lead")[-3:])
    assert all(part in first[1]["content"] for part in (RULE, "began with: ada: Hello there", "Note 204"))
    assert third[1]["content"].startswith(first[1]["content"].partition("Today is")[0])
    assert (len(model.asked(SUMMARISER)), "Note 100" in str(third)) == (2, False)
    assert office.get("usage")["usage"]["model_calls"] == len(model.requests)

    found, by_number = office.has_lead_call(
        model, *(call("search_messages", **one) for one in ({"text": "french"}, {"number": 100}))
    )
    assert (found["messages"], by_number["messages"][0][:19]) == ([f"[3] ada: {RULE}"], "[100] bob: Note 100")


def test_a_turn_holds_no_database_connection_while_it_waits_for_a_summary(office, model):
    database, held = connections["default"], []
    model.always(SUMMARISER, lambda request: held.append(database.connection) or "Nothing")
    chat_grows(office, 200)
    says(office, "One")
    assert set(held) == {None}


def test_a_chats_summary_that_fails_is_not_kept_and_the_gap_is_marked(office, model):
    model.will(SUMMARISER, http_error(500))
    chat_grows(office, 70)
    says(office, "One")
    assert (ChatSummary.objects.count(), "Some earlier messages are not shown" in model.requests[-1].task) == (0, True)
    says(office, "Two")
    assert (ChatSummary.objects.count(), "not shown" in whole(model.requests[-1])) == (1, False)


def test_search_stays_in_its_own_topic(office, model):
    office.say("A walrus elsewhere", topic=office.new_topic())
    office.work()
    assert office.has_lead_call(model, call("search_messages", text="walrus")) == [{"ok": True, "messages": []}]


@pytest.mark.parametrize("window", [32_000, 200_000])
def test_tools_and_earlier_messages_stay_the_same_within_a_turn(office, model, configure, window):
    configure(context_window=window)
    files = [write(path, "a,b\n" + "1,2\n" * 2100) for path in ("a.md", "b.csv", "c.py")]
    model.will("Lead", *files, assign("Writer", "Draft"))
    office.deliver()
    office.one_turn()
    assert len(model.requests) == 5
    for earlier, later in pairwise(request.body for request in model.requests):
        assert (later["tools"], later["messages"][: len(earlier["messages"])]) == (
            earlier["tools"],
            earlier["messages"],
        )


def test_anthropics_cache_serves_each_earlier_turn_of_a_chat(office, model, provider, clock):
    mock = provider("anthropic")
    for turn in range(4):
        says(office, f"Message {turn} " + "word " * 2000)
        clock.shift(24 * 3600)
    assert mock.bills[-1].cache_read > mock.bills[1].read * 0.95


def test_sent_back_work_goes_on_from_its_own_steps_and_everyone_hears_what_they_need(office, model):
    says(office, "No exclamation marks, ever")
    office.upload("facts.txt", "Walruses are large")
    model.will("Lead", assign("Writer", "Draft", checked("a.md", min_words=3)), "Assigned")
    model.will(
        "Writer",
        read("facts.txt"),
        write("a.md", "Short"),
        "Done",
        write("a.md", "Walruses are large"),
        "I found no date",
    )
    model.will("Lead", [call("edit_file", path="a.md", old="large", new="huge"), finish()])
    model.will("the reviewer", ruling("not_met", "Too tame"))
    model.will("Lead", [call("edit_file", path="a.md", old="huge", new="vast"), finish()])
    office.deliver("Write about walruses", {"text": "It is friendly"})
    assert office.outcome()["status"] == "completed"
    first, second = model.turns_of("Writer")
    assert all(part in first.task for part in ("No exclamation marks", "It is friendly"))
    assert second.body["messages"][:-2] == model.asked("Writer")[2].body["messages"]
    assert (second.results[0]["content"], "sent back to you" in second.task) == ("Walruses are large", True)
    deciding, mending = model.turns_of("Lead")[-2:]
    assert ("They said: I found no date" in deciding.task, "Too tame" in mending.task) == (True, True)
    assert [result["ok"] for result in mending.results] == [True, True]
    activity = office.get(f"turns/{[one for one in office.turns() if one['kind'] == 'assignment'][1]['id']}/activity")
    assert [one["tool"] for round in activity["rounds"] for one in round["calls"]] == ["write_file"]


def test_a_turn_ends_with_its_last_call_unless_one_has_failed(office, model):
    def last(one, words):
        return call(one.name, **one.arguments, endTurn=words)

    plan = [assign("Writer", "A", checked("a.md")), last(assign("Researcher", "B", checked("b.md")), "Both have work")]
    model.will("Lead", plan, finish())
    model.will("Writer", last(write("a.md", "One"), "Wrote a.md"))
    model.will(
        "Researcher", [read("none.md"), last(write("b.md", "Two"), "Too early")], last(write("b.md", "Three"), "")
    )
    office.deliver()
    assert office.outcome()["status"] == "completed"
    assert [len(model.asked(name)) for name in ("Lead", "Writer", "Researcher")] == [2, 1, 3]
    assert (office.assignment("A")["summary"], office.replies()[0]["text"]) == ("Wrote a.md", "Both have work")


def test_making_room_does_not_hide_that_a_call_is_repeated(office, model, provider):
    provider("local", window=32_000, context_window=32_000)
    office.upload("big.txt", "word " * 20_000)
    model.will("Lead", *[read()] * 12)
    says(office, "Read it")
    assert (len(model.asked("Lead")), office.replies()[0]["status"]) == (5, "failed")


def test_a_cleared_result_may_be_read_again_and_again_in_a_long_turn(office, model, configure):
    configure(context_window=8000)
    office.upload("big.txt", "word " * 20_000)
    model.always(SUMMARISER, "Notes")
    model.will("Lead", *(read(offset=n if n % 11 else 0) for n in range(45)))
    says(office, "Read it")
    assert office.replies()[0]["status"] == "complete"


def test_after_a_long_request_a_short_result_is_still_seen(office, model, provider):
    mock = provider("local", window=8000, context_window=8000)
    office.upload("a.txt", "The answer is WALRUS.")
    model.will("Lead", read("a.txt"), read("a.txt", offset=1))
    says(office, "Use a.txt on this: " + "word " * 3700)
    assert (["WALRUS" in whole(one) for one in model.requests], mock.refusals) == ([False, True, True], [])


def test_a_persons_answer_outlasts_the_summary_word_for_word(office, model, configure):
    configure(context_window=8000)
    model.always(SUMMARISER, "Notes")
    drafts = (write("a.md", f"Draft {n} " + "la " * 900) for n in range(14))
    model.will("Lead", call("ask_user", question="Where?"), *drafts)
    says(office, "Write")
    says(office, "On staging. " * 50 + "Never touch production.")
    assert "Never touch production." in model.asked("Lead")[-1].task


def test_a_short_request_that_is_refused_teaches_no_window(office, model, configure):
    configure(context_window=200_000)
    model.always("Lead", http_error(400, "Too long", code="context_length_exceeded"))
    says(office, "Hi")
    assert (office.replies()[0]["status"], Profile.objects.get().learnt_window) == ("failed", None)
