"""What real endpoints send, over real HTTP."""

import json
import time
from dataclasses import astuple
from itertools import chain, repeat

import pytest
from django.db import connections

from runtimes.backends.loops import LoopWatch
from runtimes.backends.reasoning import split_reasoning, split_spelt_out_calls, visible_so_far
from tests.runtimes.conftest import reply_to_hello
from tests.support.model import assign, call, checked, finish, http_error, recording, write
from yaoyao.demo.endpoint import Call, Raw, Say


def test_a_recorded_chinese_reply_and_its_usage(office, model):
    model.will("Lead", recording("text-reply-zh"))
    reply = reply_to_hello(office)
    assert (reply["status"], reply["text"][:2]) == ("complete", "热泵")
    assert office.turns()[0]["usage"]["output_tokens"] > 0
    assert model.requests[0].headers["authorization"] == "Bearer sk-secret-key"
    assert model.requests[0].path == "/v1/chat/completions"


def test_a_recorded_tool_call_writes_its_file(office, model):
    model.will("Lead", recording("tool-call"))
    assert [file["path"] for file in reply_to_hello(office)["attachments"]] == ["report.md"]


def test_an_array_sent_as_a_string_is_decoded_by_the_schema(office, model):
    criteria = json.dumps([{"text": "Long", "check": json.dumps({"path": "a.md", "minWords": 5, "contains": '["x"]'})}])
    fields = {"agentId": "Writer", "brief": "Do it", "title": "[1]"}
    model.will("Lead", call("workspace_assign_task", **fields, acceptanceCriteria=criteria, dependsOn="[]"))
    model.will("Lead", call("workspace_assign_task", **fields, dependsOn="[oops"))
    office.deliver()
    office.one_turn()
    assert office.assignment("[1]")["criteria"][0]["check"] == {"path": "a.md", "min_words": 5, "contains": ["x"]}
    assert "dependsOn: Input should be a valid list" in model.refusals("Lead")[0]["message"]


def test_cut_off_arguments_never_run_and_later_requests_succeed(office, model):
    cut = Call("write_file", '{"path":"a.md","content":"x')
    model.will("Lead", Say(calls=[write("whole.md", "text"), cut], finish_reason="length"), "Sorry")
    assert reply_to_hello(office)["status"] == "complete"
    assert office.files() == [("whole.md", 1)]
    assert model.refusals("Lead")[0]["code"] == "cut_off"
    for sent in model.requests[1].body["messages"][2]["tool_calls"]:
        assert isinstance(json.loads(sent["function"]["arguments"]), dict)


def test_recorded_calls_to_invented_tools_are_refused_one_by_one(office, model):
    model.will("Lead", recording("tool-calls-invented-ids-cut-off"))
    assert reply_to_hello(office)["status"] == "complete"
    assert len(model.refusals("Lead")) == len(model.results("Lead")) > 1


def test_wrong_argument_names_forever_fail_the_turn(office, model):
    model.always("Lead", lambda request: call("write_file", filename=f"{request.step}.md", text="x"))
    reply = reply_to_hello(office)
    assert (reply["status"], len(model.requests)) == ("failed", 4)
    assert "filename: unknown field" in reply["detail"]
    assert "write_file takes: path, content" in model.refusals("Lead")[0]["message"]


def test_a_member_repeating_one_call_is_warned_at_the_third_and_fails_at_the_fifth(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned")
    model.will("Writer", *[call("list_files")] * 5, write("a.md", "text"))
    office.deliver()
    office.work()
    assert ["warning" in result for result in model.asked("Writer")[4].results] == [False, False, True, True]
    first, second = (turn for turn in office.turns() if turn["kind"] == "assignment")
    assert (first["state"], first["usage"]["model_calls"], second["state"]) == ("failed", 5, "done")
    assert office.assignment("Draft")["attempts"] == 2


def test_a_turn_makes_only_so_many_model_calls(office, model, limit):
    limit(max_model_calls_per_turn=6)
    model.always("Lead", lambda request: write("a.md", str(request.step)))
    assert "YAOYAO_MAX_MODEL_CALLS_PER_TURN" in reply_to_hello(office)["detail"]
    assert len(model.requests) == 6


@pytest.mark.parametrize("before", ["", "Well. "])
def test_think_tags_split_across_chunks_are_folded_away_and_mention_no_one(office, model, before):
    model.will("Lead", Say([before, "<thi", "nk>Ask @Wri", "ter?</th", "ink>Hello"]))
    reply = reply_to_hello(office)
    assert (reply["text"], reply["reasoning"]) == (f"{before}Hello", "Ask @Writer?")


def test_no_part_of_a_thought_is_ever_streamed_but_a_tag_in_code_stays():
    text = "Well <think>secret</think>yes"
    assert {visible_so_far(text[:end]) for end in range(4, len(text) + 1)} == {"Well", "Well y", "Well ye", "Well yes"}
    assert split_reasoning("Use `<think>` tags") == ("Use `<think>` tags", "")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (recording("tool-call-leaked-as-text"), "does not parse tool calls"),
        (recording("reasoning-cut-off"), "output limit"),
        (Say(), "empty reply"),
        (http_error(401, "Bad key sk-secret-key"), "API key of “default” was refused"),
        (http_error(404, "The model `scripted` does not exist"), "does not know the model “scripted”"),
    ],
)
def test_a_failure_is_never_a_silent_success(office, model, answer, cause):
    model.will("Lead", answer)
    reply = reply_to_hello(office)
    assert reply["status"] == "failed"
    assert cause in reply["detail"]
    assert "sk-secret-key" not in reply["detail"]
    assert len(model.requests) == 1


def test_a_rate_limit_parks_the_turn_for_as_long_as_it_says_and_costs_no_attempt(office, model, clock):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned", finish())
    model.will("Writer", write("a.md", "text"), http_error(429, headers={"Retry-After": "40"}), "Done")
    office.deliver("Report", checked("a.md"))
    office.work()
    office.wait(clock, 30)
    assert (office.turns()[1]["state"], len(model.asked("Writer"))) == ("queued", 2)
    office.wait(clock, 11)
    goal = office.goal()
    assert (goal["status"], goal["assignments"][0]["attempts"], office.files()) == ("completed", 1, [("a.md", 1)])


def test_a_spent_quota_makes_the_goal_wait_and_continue_takes_it_on(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("a.md")), "Assigned")
    model.will("Writer", http_error(429, "Pay up", code="insufficient_quota"), write("a.md", "text"))
    office.deliver("Report", checked("a.md"))
    goal = office.outcome()
    assert (goal["status"], goal["reason_code"], goal["assignments"][0]["attempts"]) == ("waiting", "quota_spent", 0)
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"


def test_a_refused_key_fails_the_goal_and_names_the_profile(office, model):
    model.will("Lead", assign("Writer", "Draft"), "Assigned", http_error(401))
    model.will("Writer", http_error(401))
    office.deliver()
    goal = office.outcome()
    assert (goal["status"], goal["assignments"][0]["attempts"]) == ("failed", 1)
    assert "“default”" in goal["reason"]


def test_a_server_error_is_retried_a_few_times(office, model, clock):
    model.always("Lead", http_error(503))
    office.say("Hello")
    for _pause in range(6):
        office.wait(clock, 10)
    assert (len(model.requests), office.replies()[0]["status"]) == (4, "failed")


def test_a_reply_that_breaks_off_is_asked_for_again_and_appears_once(office, model, clock):
    chunk = {"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": "The wh"}}]}
    half = Raw(f"data: {json.dumps(chunk)}\n\n".encode(), headers={"Content-Type": "text/event-stream"})
    model.will("Lead", half, "The whole reply")
    office.say("Hello")
    office.work()
    office.wait(clock, 5)
    assert [(reply["text"], reply["status"]) for reply in office.replies()] == [("The whole reply", "complete")]


@pytest.mark.parametrize(
    ("setting", "first_words", "cause"),
    [
        ("first_token_seconds", "", "timed out"),
        ("chunk_seconds", "Let me", "timed out"),
        ("turn_seconds", "Let me", "ran for its limit"),
    ],
)
def test_silence_times_out(office, model, limit, setting, first_words, cause):
    limit(**{setting: 0.5})
    model.will("Lead", model.hold(first_words))
    reply = reply_to_hello(office)
    assert reply["status"] == "failed"
    assert cause in reply["detail"]


def test_text_that_no_database_takes_is_still_stored(office, model):
    model.will("Lead", Say("a\0b", [write("a.md", "x\0y")]), "")
    reply = reply_to_hello(office)
    assert (reply["text"], office.read(reply["attachments"][0])) == ("a\ufffdb", "x\ufffdy")


def test_a_reply_that_loops_is_cut_off_and_asked_for_again(office, model, clock):
    model.will("Lead", Say(chain(["热泵"], repeat("它很节能，也很环保。", 5000))), "A short reply")
    office.say("Hello")
    office.work()
    office.wait(clock, 5)
    assert [(reply["text"], reply["status"]) for reply in office.replies()] == [("A short reply", "complete")]


@pytest.mark.parametrize(
    ("chunks", "stopped_after"),
    [
        (["It saves energy. "] * 500, 118),
        ([" "] * 3000, 2000),
        ([f"Point {number % 100}, which is well made. " for number in range(1000)], 300),
        ([f"{number},0,0,0,0,0,0,0,0\n" for number in range(2000)], None),
        (["x" * 50_000, "and that is all"], None),
    ],
)
def test_only_a_stream_that_goes_on_repeating_is_a_loop(chunks, stopped_after):
    watch = LoopWatch()
    assert next((place for place, chunk in enumerate(chunks) if watch.goes_on_looping(chunk)), None) == stopped_after


@pytest.mark.parametrize("arguments", ['{"path": "a.md", "content": "Text"}', '{"path": "a.md", "content": "Te'])
def test_a_whole_call_is_run_though_its_stream_then_goes_silent(office, model, configure, arguments):
    def then_silence():
        yield Call("write_file", arguments)
        model.release.wait(30)

    configure(chunk_seconds=1)
    model.will("Lead", Say(calls=then_silence()))
    status = reply_to_hello(office)["status"]
    assert (status, office.files()) == (("complete", [("a.md", 1)]) if arguments.endswith("}") else ("failed", []))


def test_half_a_surrogate_pair_ends_no_turn_and_two_halves_are_joined(office, model):
    model.will("Lead", Say(["hi \ud83d", " and \ud83d", "\ude00"], [write("a.md", "Text")]), "")
    reply = reply_to_hello(office)
    assert (reply["status"], reply["text"], office.files()) == ("complete", "hi \ufffd and 😀", [("a.md", 1)])


def test_reasoning_with_only_its_closing_tag_is_folded_away_and_summons_no_one(office, model):
    def slowly():
        for chunk in ("Maybe ask @Writer? No.\n", "</think>\n\nFour ", "of us."):
            yield chunk
            time.sleep(0.25)

    model.will("Lead", Say(slowly()))
    reply = reply_to_hello(office)
    assert (reply["text"], reply["reasoning"], len(office.turns())) == ("Four of us.", "Maybe ask @Writer? No.", 1)
    assert split_reasoning("It ends with `</think>`.") == ("It ends with `</think>`.", "")


CALL = '{"name": "write_file", "arguments": {"path": "a.md", "content": "Text"}}'


@pytest.mark.parametrize("text", [CALL, f"```json\n{CALL}\n```", f"[{CALL}]", f"Here goes.\n{CALL}", CALL[:-9]])
def test_a_call_that_is_spelt_out_is_run_or_refused_but_never_shown(office, model, text):
    model.will("Lead", text, "")
    office.say("Hello")
    office.work()
    assert not any("{" in one["text"] or "`" in one["text"] for one in office.replies())
    assert [result["ok"] for result in model.results("Lead")] == [CALL in text]
    assert not any("{" in visible_so_far(text[:end]) for end in range(len(text) + 1))


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like this:\n```json\n{CALL}\n```",
        CALL.replace("write_file", "Ada"),
        f"The log has:\n\n    {CALL}",
        f"The log has:\n{CALL}\nI would never run that.",
        f"```json\n{CALL}\n```\nThat is a call.",
    ],
)
def test_json_that_is_no_call_of_ours_stays_text(text):
    assert split_spelt_out_calls(text, ["write_file"]) == (text, [])


@pytest.mark.parametrize(
    "text", ['{"type": "function", "name": "f", "parameters": {}}', '```\nx\n```\n{"arguments": {}, "name": "f"}']
)
def test_a_spelt_out_call_may_have_its_keys_in_any_order(text):
    assert split_spelt_out_calls(text, ["f"])[1] == [("f", "{}")]


def test_json_in_a_code_block_streams_on():
    text = 'Here:\n```json\n{\n  "name": "app"\n}\n```\nAnd'
    assert visible_so_far(text) == text


def test_json_in_the_text_of_a_providers_own_endpoint_is_never_run(office, model, provider):
    provider("anthropic")
    model.will("Lead", f"The log has:\n{CALL}")
    office.say("What is in the log?")
    office.work()
    assert (model.results("Lead"), CALL in office.replies()[0]["text"]) == ([], True)


@pytest.mark.parametrize(
    "row", ["0," * 30 + "0\\n", "\\t" * 40 + "\\n", "TBD," * 20 + "\\n", "  [" + "0, " * 20 + "0],\\n"]
)
def test_a_blank_table_in_a_tools_arguments_is_no_loop(row):
    watch = LoopWatch()
    assert not any(watch.goes_on_looping(character) for character in row * 60)


@pytest.mark.parametrize("row", ["| Item |" + " " * 60 + "|  |\n", "<tr><td></td><td></td><td></td><td></td></tr>" * 2])
def test_a_blank_table_is_no_loop_unless_it_never_ends(row):
    watch = LoopWatch()
    stopped_after = next(place for place in range(1000) if watch.goes_on_looping(row))
    assert 100 < stopped_after < 300


@pytest.mark.parametrize("how", ["stopped", "timed out", "looping"])
def test_a_call_that_gives_no_reply_is_charged_by_estimate(office, model, configure, limit, how):
    def chunks():
        yield "word " * 80
        if how == "stopped":
            time.sleep(0.2)
            office.post(f"topics/{office.topic}/stop")
            connections.close_all()
        yield from repeat("Again and again. ", 500 * (how == "looping"))
        model.release.wait(30)

    configure(input_price="1", output_price="10")
    limit(chunk_seconds=0.5 if how == "timed out" else 30, max_model_retries=0)
    model.will("Lead", Say(chunks()))
    reply_to_hello(office)
    usage = office.get("usage")["usage"]
    assert usage["input_tokens"] == pytest.approx(len(json.dumps(model.requests[0].body)) / 4, rel=0.3)
    assert (usage["output_tokens"] >= 100, usage["aborted_tokens"], usage["uncached_tokens"]) == (
        True,
        usage["total_tokens"],
        0,
    )
    assert usage["aborted_cost_usd"] == usage["cost_usd"] > 0
    assert "stopped or broke off" in office.browser().get("/usage").text


def test_an_admins_prices_and_a_budget_discount_the_cache(office, model, provider):
    mock = provider("anthropic", input_price="4", output_price="20")
    office.upload("a.txt", "word " * 20_000)
    model.will("Lead", call("read_file", path="a.txt"), *(write(f"{n}.md", "Text") for n in range(5)), finish())
    office.deliver(budget={"tokens": 80_000})
    goal = office.outcome()
    usage, (read, hits, stored, written) = goal["usage"], map(sum, zip(*map(astuple, mock.bills), strict=True))
    assert (goal["status"], usage["total_tokens"] > 2 * 80_000) == ("completed", True)
    assert usage["budget_tokens"] == read + written - hits + hits // 10
    assert usage["cached_cost_usd"] == pytest.approx(hits * 0.4 / 1e6)
    assert usage["cost_usd"] == pytest.approx(
        ((read - hits - stored) * 4 + stored * 5 + hits * 0.4 + written * 20) / 1e6
    )


def test_a_reply_outside_any_goal_has_a_goals_limit_of_tokens(office, model, limit):
    limit(max_goal_tokens=5000)
    model.always("Lead", lambda request: write("a.md", str(request.step)))
    assert "YAOYAO_MAX_GOAL_TOKENS" in reply_to_hello(office)["detail"]


def test_the_same_call_after_each_change_is_no_repetition(office, model):
    model.will("Lead", *([write("a.md", f"Try {n}"), call("list_files")] for n in range(7)))
    assert reply_to_hello(office)["status"] == "complete"
    assert ["warning" in result for result in model.results("Lead")] == [False] * 14
