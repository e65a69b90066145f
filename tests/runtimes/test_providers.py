"""Each preset speaks its provider's protocol, and a wrong setting is named."""

import json
import socket
import time

import pytest
from pydantic_ai.exceptions import ModelHTTPError

from runtimes.backends.exchange import FIRST_PROMPT, PING
from runtimes.backends.model import ModelBackend, failures
from runtimes.backends.probe import ProfileUnusable, probe
from runtimes.tools.schema import as_one_object
from tests.runtimes.conftest import reply_to_hello
from tests.support.forms import OpenForm
from tests.support.model import call, checked, finish, http_error, recording, write
from tests.support.providers import MOCKS
from yaoyao.agents.actions.profiles import settings_from_environment
from yaoyao.agents.models import Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.core.errors import Invalid
from yaoyao.demo.endpoint import Raw, Say

PLAN = {"assignments": [{"file": "a.md", "title": "Draft", "member": "Writer", "brief": "Write it"}]}
NUMBERS = " ".join(map(str, range(1, 201)))


def able(request):
    """A model that does all that the profile's test asks."""
    if request.step or request.results:
        return "Done"
    words = ["again", NUMBERS] if "twice" in request.task else ["red" if "picture" in request.task else "hello"]
    return [call("ping", word=word) for word in words]


def findings(profile):
    return {one.name: one.works for one in probe(profile).findings}


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_provider_takes_the_profiles_test_and_a_whole_goal(name, office, model, provider):
    mock = provider(name, takes_images=True)
    model.always("probe", able)
    found = findings(Profile.objects.get())
    passed = ["tool_call", "tool_result", "second_turn", "parallel_calls", "long_argument", "image"]
    assert [found[one] for one in [*passed, "cache"]] == [True] * 6 + [name != "ollama" or None]

    reply_to_hello(office)
    both = [write("a.md", "Short"), call("list_files")]
    model.will("Lead", "I shall plan")
    model.decides("Lead", PLAN)
    model.will("Writer", both, "Written", write("a.md", "Long enough by now"))
    model.always("Lead", lambda request: json.dumps(PLAN) if "Plan the work" in request.task else finish())
    office.deliver("Report", checked("a.md", min_words=3))
    goal = office.outcome()
    assert (goal["status"], mock.refusals, len(model.results("Writer"))) == ("completed", [], 3)
    assert {request.body.get("store") for request in mock.requests} == {False if name in {"openai", "azure"} else None}
    bills = mock.bills[-goal["usage"]["model_calls"] :]
    booked = [goal["usage"][kind] for kind in ("input_tokens", "cached_tokens", "output_tokens")]
    assert booked == [sum(getattr(bill, kind) for bill in bills) for kind in ("read", "cache_read", "written")]
    assert (goal["usage"]["cost_usd"] is None) == (name in {"qwen", "ollama", "local", "compatible"})


def test_pings_keep_a_request_alive_but_not_for_ever(office, provider, limit):
    mock = provider("anthropic")
    events = mock.events

    def after_pings(*arguments):
        *begun, rest = events(*arguments)
        yield from begun[:5]
        for _ping in range(8):
            time.sleep(0.1)
            yield {"type": "ping"}
        yield from [*begun[5:], rest]

    mock.events = after_pings
    limit(chunk_seconds=0.5)
    assert reply_to_hello(office)["status"] == "complete"
    body = mock.requests[0].body
    assert (body["tools"][0]["eager_input_streaming"], body["thinking"]["display"]) == (True, "summarized")
    limit(chunk_seconds=0.2, first_token_seconds=0.5)
    assert "timed out" in reply_to_hello(office)["detail"]


@pytest.mark.parametrize(("name", "status"), [("ollama", "complete"), ("qwen", "failed")])
def test_a_local_model_may_be_silent_for_longer_while_it_builds_a_call(office, model, configure, limit, name, status):
    def late_call():
        time.sleep(0.8)
        yield write("a.md", "Text")

    configure(provider=name)
    limit(chunk_seconds=0.3)
    model.will("Lead", Say("Writing", late_call()))
    assert reply_to_hello(office)["status"] == status


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("anthropic", http_error(529, "Overloaded", type="overloaded_error")),
        ("gemini", Raw(b'[{"error": {"code": 503, "message": "The model is overloaded."}}]', 503)),
        ("compatible", http_error(503, "The engine is currently overloaded")),
        ("qwen", http_error(429, "You exceeded your current quota", code="insufficient_quota")),
    ],
)
def test_a_minute_of_overload_or_throttling_is_waited_out(office, model, provider, clock, name, error):
    provider(name)
    model.will("Lead", *[error] * 6, "At last")
    office.say("Hello")
    for _pause in range(7):
        office.wait(clock, 35)
    assert [(one["text"], one["status"]) for one in office.replies()] == [("At last", "complete")]
    assert office.turns()[0]["usage"]["model_calls"] == 1


@pytest.mark.parametrize(
    ("name", "error", "status", "cause"),
    [
        ("qwen", http_error(400, "Access denied", code="Arrearage"), "waiting", "quota of “default”"),
        ("openai", http_error(403, "Country, region, or territory not supported"), "failed", "does not serve"),
        ("openrouter", None, "waiting", "lower “Most tokens in one reply”"),
    ],
)
def test_an_accounts_trouble_is_named(office, model, provider, name, error, status, cause):
    provider(name, max_output_tokens=100_000)
    model.will("Lead", error)
    office.deliver()
    goal = office.outcome()
    assert (goal["status"], cause in goal["reason"]) == (status, True)


@pytest.mark.parametrize(
    ("name", "limit", "effort"),
    [
        ("anthropic", "max_tokens", {"output_config": {"effort": "low"}}),
        ("openai", "max_output_tokens", {"reasoning": {"effort": "low"}}),
        ("openrouter", "max_tokens", {"reasoning": {"effort": "low"}}),
        ("gemini", "max_completion_tokens", {"reasoning_effort": "low"}),
        ("local", "max_completion_tokens", {"reasoning_effort": "low"}),
    ],
)
def test_an_output_limit_and_an_effort_reach_the_provider(model, name, limit, effort):
    with MOCKS[name](model.answer) as mock:
        profile = Profile(**mock.settings(name), max_output_tokens=5000, reasoning_effort="low")
        ModelBackend(profile).reply([FIRST_PROMPT], [PING], lambda text: None)
    ((field, wanted),) = effort.items()
    sent = mock.requests[0].body
    assert sent[limit] == 5000
    assert sent[field] == wanted or wanted.items() <= sent[field].items()


@pytest.mark.parametrize("name", ["anthropic", "openai", "deepseek", "compatible"])
def test_a_reply_that_is_cut_refused_or_broken_off_says_so(office, model, provider, limit, name):
    mock = provider(name)
    model.will("Lead", Say("It be", finish_reason="length"), Say("@Writer, see", finish_reason="content_filter"))
    cut, refused = reply_to_hello(office), reply_to_hello(office)
    assert (cut["text"], "cut off at the model's output limit" in cut["detail"]) == ("It be", True)
    assert "cut off at the model" in office.browser().get(f"/topics/{office.topic}").text
    assert (refused["status"], "refused to go on" in refused["detail"], len(office.turns())) == ("failed", True, 2)

    events = mock.events
    mock.events = lambda *arguments: list(events(*arguments))[: -2 if name == "anthropic" else -1]
    limit(max_model_retries=0)
    assert "broke off" in reply_to_hello(office)["detail"]


def test_ollamas_silent_truncation_is_seen_in_the_test_and_in_a_turn(office, model, provider, configure):
    provider("ollama", window=4096)
    with pytest.raises(ProfileUnusable, match="OLLAMA_CONTEXT_LENGTH"):
        probe(Profile.objects.get())
    office.upload("a.txt", "word " * 4000)
    model.will("Lead", call("read_file", path="a.txt"))
    assert "OLLAMA_CONTEXT_LENGTH" in reply_to_hello(office)["detail"]

    configure(context_window=4096)
    assert findings(Profile.objects.get())["second_turn"]
    model.will("Lead", call("read_file", path="a.txt"))
    assert reply_to_hello(office)["status"] == "complete"


def test_the_models_page_shows_what_the_test_found_and_turns_off_images_that_are_refused(boss, model, profile):
    model.always(
        "probe", lambda request: http_error(400, "No images") if "picture" in str(request.task) else able(request)
    )
    form = OpenForm(boss.browser(), f"/models/{profile.id}", "model")
    page = boss.browser().get(form.save(model="gpt-4o", takes_images="on").url).text
    assert all(found in page for found in ("A long argument arrives whole", "It refused an image", "128,000 tokens"))
    assert boss.get(f"profiles/{profile.id}")["takes_images"] is False


def test_images_are_on_for_a_model_that_is_known_to_take_them(configure):
    names = [
        "claude-sonnet-5-5",
        "qwen-plus",
        "Qwen3-VL-8B",
        "deepseek/deepseek-chat",
        "gemini-3.8-flash",
        "gpt-3.5-turbo",
    ]
    assert [configure(model=name).takes_images for name in names] == [True, False] * 3
    assert not configure(model="gpt-4o", takes_images=False).takes_images


def test_a_key_from_the_environment_never_goes_to_a_profile_without_one(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    probe(Profile(model="any", base_url=model.url))
    assert "sk-private" not in str(model.requests[0].headers)


@pytest.mark.parametrize(
    ("answer", "field", "cause"),
    [
        (http_error(401, "Incorrect API key"), "api_key", "was refused"),
        (http_error(404, "model 'any' not found"), "model", "does not know the model"),
        (http_error(400, "Model Not Exist"), "model", "does not know the model"),
        (Raw(b"404 page not found", 404), "base_url", "no chat API"),
        (Raw(b"<html>Welcome</html>", 200, {"Content-Type": "text/html"}), "base_url", "whole chat reply"),
        (recording("tool-call-leaked-as-text"), "model", "does not parse tool calls"),
        ("Hello!", "model", "did not call a tool"),
    ],
)
def test_the_probe_names_the_setting_at_fault(model, answer, field, cause):
    model.always("probe", answer)
    with pytest.raises(ProfileUnusable, match=cause) as refusal:
        probe(Profile(model="any", base_url=model.url))
    assert refusal.value.details["field"] == field


def test_the_probe_says_when_nothing_listens():
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProfileUnusable, match="cannot be reached"):
            probe(Profile(model="any", base_url=f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1"))


@pytest.mark.parametrize(
    ("environ", "provider", "name", "key"),
    [
        ({"YAOYAO_MODEL": "deepseek:chat", "DEEPSEEK_API_KEY": "k"}, "deepseek", "chat", "k"),
        ({"YAOYAO_MODEL": "gemini:flash", "GEMINI_API_KEY": "k"}, "gemini", "flash", "k"),
        (
            {"YAOYAO_MODEL": "azure:mine", "AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": "u"},
            "azure",
            "mine",
            "k",
        ),
        ({"YAOYAO_MODEL": "ollama:qwen3:8b"}, "ollama", "qwen3:8b", ""),
        (
            {"YAOYAO_MODEL": "a:b", "YAOYAO_MODEL_BASE_URL": "http://h/x", "OPENAI_API_KEY": "k"},
            "compatible",
            "a:b",
            "",
        ),
    ],
)
def test_the_environment_defines_a_model(environ, provider, name, key):
    settings = settings_from_environment(environ)
    assert (settings["provider"], settings["model"], settings["api_key"]) == (provider, name, key)


@pytest.mark.parametrize(
    ("environ", "cause"),
    [
        ({"YAOYAO_MODEL": "azure:mine", "AZURE_OPENAI_API_KEY": "k"}, "AZURE_OPENAI_ENDPOINT"),
        ({"YAOYAO_MODEL": "gpt"}, "provider:model"),
        ({"YAOYAO_MODEL": "openai:gpt"}, "OPENAI_API_KEY"),
        ({"YAOYAO_MODEL_BASE_URL": "http://h"}, "YAOYAO_MODEL must name"),
    ],
)
def test_a_half_defined_model_is_explained(environ, cause):
    with pytest.raises(Invalid, match=cause):
        settings_from_environment(environ)


def test_a_tool_servers_schema_may_have_nulls_and_references_among_its_alternatives():
    assert as_one_object({"properties": None, "required": None}) == {"type": "object", "properties": {}}
    first, second = {"a": {"type": "string"}}, {"b": {"$ref": "#/anyOf/0/properties/a"}}
    merged = as_one_object({"anyOf": [{"properties": first}, {"properties": second}]})
    assert merged["properties"] == {"a": {"type": "string"}, "b": {"type": "string"}}


def test_only_a_self_hosted_server_is_suspected_of_dropping_text():
    assert failures.truncation(5400, 4060, Profile(provider="openai")) is None
    assert failures.truncation(24_000, 16_300, Profile(provider="ollama"))


def test_an_error_that_mentions_a_region_is_not_blamed_on_the_country():
    error = ModelHTTPError(400, "m", {"error": {"message": "Invalid schema: the property 'region' has no items"}})
    assert "country" not in failures.explain(error, Profile(provider="openai")).reason
