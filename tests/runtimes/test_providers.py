"""Each preset speaks its provider's protocol, and a wrong setting is named."""

import json
import socket

import pytest

from runtimes.backends.probe import ProfileUnusable, probe
from tests.support.model import http_error, recording
from yaoyao.agents.actions.profiles import settings_from_environment
from yaoyao.agents.models import Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.core.errors import Invalid
from yaoyao.demo.endpoint import Raw, ScriptedEndpoint

ARGUMENTS = '{"word": "hello"}'


def events(*items):
    body = "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in items)
    return Raw(body.encode(), headers={"Content-Type": "text/event-stream"})


def anthropic_ping():
    usage = {"input_tokens": 5, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    block = {"type": "tool_use", "id": "t", "name": "ping", "input": {}}
    return events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": ARGUMENTS}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    )


def responses_ping():
    item = {"type": "function_call", "id": "f", "call_id": "c", "name": "ping", "arguments": ARGUMENTS}
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    return events(
        {"type": "response.created", "response": {**response, "status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "status": "completed", "output": [item]}},
    )


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_preset_sends_its_key_to_its_own_api(name, model):
    requests = []

    def answer(request):
        requests.append(request)
        if "/messages" in request.path:
            return anthropic_ping()
        return responses_ping() if request.path.endswith("/responses") else model.answer(request)

    with ScriptedEndpoint(answer) as endpoint:
        base_url = endpoint.url.removesuffix("/v1") if name == "anthropic" else endpoint.url
        probe(Profile(provider=name, model=PROVIDERS[name].model or "any", base_url=base_url, api_key="sk-1"))
    (request,) = requests
    route = {"openai": "/v1/responses", "anthropic": "/v1/messages"}.get(name, "/v1/chat/completions")
    assert request.path.startswith(route)
    assert request.headers["authorization"] == "Bearer sk-1"
    assert request.body.get("store") is (False if name == "openai" else None)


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
        ({"YAOYAO_MODEL": "gpt"}, "provider:model"),
        ({"YAOYAO_MODEL": "openai:gpt"}, "OPENAI_API_KEY"),
        ({"YAOYAO_MODEL_BASE_URL": "http://h"}, "YAOYAO_MODEL must name"),
    ],
)
def test_a_half_defined_model_is_explained(environ, cause):
    with pytest.raises(Invalid, match=cause):
        settings_from_environment(environ)
