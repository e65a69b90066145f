"""An ACP agent with no model, which starts at once: it runs the Python that stands between « and » in its prompt.

Its arguments are its defects: `no-tools`, `no-sessions`, `mute`, or `version=N` to pass for that Hermes.
"""

import json
import os
import re
import subprocess  # noqa: F401  (for the prompts)
import sys
import time  # noqa: F401
import urllib.request
import uuid
from pathlib import Path

defects = dict(one.partition("=")[::2] for one in sys.argv[1:])
servers, session, was_loaded = [], "", False


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(value, kind="agent_message_chunk"):
    update(kind, content={"type": "text", "text": value if isinstance(value, str) else json.dumps(value)})


def post(url, body, **headers):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers}
    try:
        return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read().decode()
    except urllib.error.HTTPError as error:
        return str(error.code)


def mcp(method, **params):
    headers = {one["name"]: one["value"] for one in servers[0]["headers"]}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.loads(post(servers[0]["url"], body, **headers))["result"]


def tool(name, /, **arguments):
    return json.loads(mcp("tools/call", name=name, arguments=arguments)["content"][0]["text"])


def think():
    body = {"model": "any", "stream": True, "messages": [{"role": "system", "content": "You are Inner."}]}
    key = f"Bearer {os.environ['OPENAI_API_KEY']}"
    return post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, Authorization=key)


def permit(title, kind="execute"):
    options = [{"optionId": one, "name": one, "kind": one} for one in ("allow_always", "allow_once", "reject_once")]
    call = {"toolCallId": uuid.uuid4().hex, "title": title, "kind": kind, "rawInput": {"command": title}}
    send(
        id="p", method="session/request_permission", params={"sessionId": session, "toolCall": call, "options": options}
    )
    answer = next(one for one in map(json.loads, sys.stdin) if one.get("id") == "p")
    return answer["result"]["outcome"].get("optionId", "cancelled")


def answer(method, params):
    global servers, session, was_loaded, prompt, result
    if method == "initialize":
        can = {"loadSession": "no-sessions" not in defects, "mcpCapabilities": {"http": "no-tools" not in defects}}
        who = {"name": "hermes-agent" if "version" in defects else "tiny", "version": defects.get("version", "1")}
        return {"protocolVersion": 1, "agentCapabilities": can, "agentInfo": who}
    if method in {"session/new", "session/load"}:
        servers, was_loaded = params["mcpServers"], method == "session/load"
        session = params.get("sessionId") or uuid.uuid4().hex
        if was_loaded:
            say("An old reply, replayed")
        if servers and "no-tools" not in defects:
            mcp("tools/list")
        return {"sessionId": session}

    prompt = params["prompt"][0]["text"]
    result = {"stopReason": "end_turn", "usage": {"inputTokens": 70, "outputTokens": 30, "totalTokens": 100}}
    last = Path(os.environ["HOME"], "last.py") if "waited for a person" in prompt or "«" in prompt else None
    if "ping tool" in prompt and servers:
        tool("ping", word="hello")
    elif last and "«" in prompt:
        code = re.findall(r"«(.*?)»", prompt, re.DOTALL)[-1]
        if os.environ["HOME"].startswith("/yaoyao"):
            last.write_text(code)
        exec(code, globals())
    elif last:
        exec(last.read_text(), globals())
    else:
        say("Hello")
    return result


for line in sys.stdin:
    request = json.loads(line)
    if "method" in request and "id" in request and "mute" not in defects:
        send(id=request["id"], result=answer(request["method"], request["params"]))
