import pytest

from teams.models import Turn
from tests.support.model import assign, call, meanwhile, write
from tests.support.office import in_background, use
from tests.support.rest import eventually
from yaoyao.core.markdown import render
from yaoyao.worker import sweep


def speakers(office):
    return [reply["author"]["name"] for reply in office.replies()]


def test_the_lead_answers_a_message_that_mentions_no_one_and_no_goal_starts(office, model):
    model.will("Lead", "Hello there")
    office.say("Hi")
    office.work()
    assert [(one["author"]["name"], one["text"], one["status"]) for one in office.replies()] == [
        ("Lead", "Hello there", "complete")
    ]
    assert office.all("goals") == []
    assert not any(tool.startswith("workspace_assign") for tool in model.requests[0].tools)
    assert office.turns()[0]["usage"]["total_tokens"] > 0


@pytest.mark.parametrize(
    ("text", "expected"), [("@Writer hi", ["Writer"]), ("@所有人 hi", ["Lead", "Researcher", "Writer"])]
)
def test_a_message_goes_to_the_agents_that_it_mentions(office, text, expected):
    office.say(text)
    office.work()
    assert speakers(office) == expected


def test_a_quoted_message_mentions_no_one_but_is_shown(office, model):
    first = office.say("@Writer hello")
    office.work()
    office.say("What about this?", quote=first["id"])
    office.work()
    assert speakers(office) == ["Writer", "Lead"]
    assert "[quoting ada: @Writer hello]" in model.asked("Lead")[0].task


def test_two_agents_answering_each_other_end_at_the_hop_limit_with_one_notice(office, model):
    model.always("Lead", "@Writer 收到")
    model.always("Writer", "@Lead 收到")
    office.say("开始")
    office.work()
    assert speakers(office) == ["Lead", "Writer", "Lead", "Writer"]
    assert len(office.messages(kind="notice")) == 1


def test_one_message_starts_only_so_many_turns(office, model, limit):
    limit(max_hops=100)
    for name in office.agents:
        model.always(name, "@all go")
    office.say("@all")
    office.work()
    assert len(office.turns()) == 12
    assert len(office.messages(kind="notice")) == 1


def test_while_a_goal_is_open_an_agents_mention_starts_nothing(office, model):
    model.will("Lead", assign("Researcher", "Ask"), "@Writer help")
    model.will("Researcher", call("ask_user", question="Which?"))
    office.deliver()
    office.work()
    model.will("Writer", "@Researcher over to you")
    office.say("@Writer hello")
    office.work()
    assert "hop" not in {turn["kind"] for turn in office.turns()}


def test_messages_sent_during_a_reply_stay_out_of_it_and_share_the_next_turn(office, model):
    def three_more():
        for word in ("second", "third", "fourth"):
            office.say(word)

    model.will("Lead", meanwhile(three_more, call("list_files")), "One", "Two")
    office.say("first")
    office.work()
    first, still_first, second = model.asked("Lead")
    assert "second" not in str(first.body) + str(still_first.body)
    assert second.task.endswith(").\n\nada: second\n\nada: third\n\nada: fourth")
    assert [reply["text"] for reply in office.replies()] == ["One", "Two"]


def test_a_turn_sees_its_rules_its_roster_and_a_bounded_window_of_its_own_topic(office, model, limit):
    limit(max_window_chars=100)
    office.patch(f"teams/{office.team['id']}", rules="Be brief")
    office.say("A secret of another topic", topic=office.new_topic())
    for text in ("ancient", "x" * 500, "recent", "now"):
        office.say(text)
        office.work()
    last = model.asked("Lead")[-1]
    assert all(part in last.instructions for part in ("Be brief", "- Researcher", "- Writer"))
    assert "recent" in str(last.body)
    assert not any(hidden in str(last.body) for hidden in ("secret", "ancient", "x" * 101))


def test_a_direct_chat_is_opened_once(office):
    chat = office.post(f"agents/{office.agents['Writer']}/chat")
    assert office.post(f"agents/{office.agents['Writer']}/chat") == chat
    office.say("hi", topic=chat["default_topic"])
    office.work()
    assert office.replies(chat["default_topic"])[0]["author"]["name"] == "Writer"


def test_stop_ends_a_streaming_reply_and_the_work_queued_behind_it(office, model, limit):
    limit(lease_seconds=600)  # So that the stop is not found by a renewal of the lease.
    model.will("Lead", model.hold("Half a thought for @Writer"))
    office.say("first")
    with in_background(office.work):
        eventually(lambda: [reply for reply in office.replies() if reply["text"]])
        office.say("second")
        office.post(f"topics/{office.topic}/stop")
    assert [turn["state"] for turn in office.turns()] == ["cancelled", "cancelled"]
    assert [(reply["text"], reply["status"]) for reply in office.replies()] == [
        ("Half a thought for @Writer", "cancelled"),
        ("", "cancelled"),
    ]


def test_a_stop_is_confirmed_by_the_lease_when_the_worker_is_gone(office, clock):
    office.say("write")
    lead = office.claim()
    office.post(f"topics/{office.topic}/stop")
    assert Turn.objects.get().state == "cancelling"
    assert use(lead, write("late.md", "text"))["code"] == "turn_over"
    clock.shift(31)
    sweep()
    assert Turn.objects.get().state == "cancelled"


def test_a_question_parks_the_turn_and_the_answer_takes_it_on(office, model):
    model.will("Lead", call("ask_user", question="Which city?", options=["Oslo", "Lima"]), "Meanwhile", "Lima it is")
    office.say("Plan a trip")
    office.work()
    elsewhere = office.new_topic()
    office.say("Are you free?", topic=elsewhere)
    office.work()
    assert office.replies(elsewhere)[0]["text"] == "Meanwhile"

    (question,) = office.all("approvals?status=open")
    assert (question["question"], question["options"]) == ("Which city?", ["Oslo", "Lima"])
    path = f"approvals/{question['id']}/answer"
    assert office.post(path, text="Lima") == office.post(path, text="Lima")
    assert office.refused("POST", path, text="Oslo")["code"] == "already_answered"
    office.work()
    assert model.results("Lead") == [{"ok": True, "answer": "Lima", "from": "ada"}]
    assert [reply["text"] for reply in office.replies()] == ["Which city?", "Lima it is"]


def test_a_message_to_an_agent_that_has_asked_is_its_answer(office, model):
    model.will("Lead", call("ask_user", question="Which city?"))
    office.say("Plan a trip")
    office.work()
    office.say("Lima")
    office.work()
    assert model.results("Lead")[0]["answer"] == "Lima"
    assert len(office.turns()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[click](javascript:alert(1))",
        "![](https://example.com/pixel.png)",
        "[x](data:text/html,hi) [y](/logout)",
    ],
)
def test_markdown_stays_text_and_loads_nothing(text):
    html = render(text)
    assert not any(part in html for part in ("<script", "<img", 'href="javascript', 'href="data', 'href="/'))


def test_markdown_is_rendered_and_a_file_name_is_no_link():
    assert render("**see** report.md") == "<p><strong>see</strong> report.md</p>\n"


def test_a_link_ends_at_chinese_punctuation():
    assert '<a href="https://example.com/a"' in render("（见 https://example.com/a）。另见")
