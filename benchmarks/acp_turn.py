"""One turn of Hermes in Yaoyao, against starting the same Hermes by hand and sending it one prompt.

Both have a new home with the same settings, and a scripted model that answers at once. By hand there is no sandbox and
no relay, and the program is killed as soon as it has answered. The turn's clock runs from the POST to the turn's end.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.outside import HERMES, serving
from tests.support.server import Remote, Server
from tests.support.tool_server import tool_server
from yaoyao.demo.endpoint import Say, ScriptedEndpoint

RUNS = 7
TARGET = 1.2


def by_hand(settings: Path, model_url: str, tools_url: str | None) -> float:
    with tempfile.TemporaryDirectory() as home:
        Path(home, settings.name).write_bytes(settings.read_bytes())
        variables = {"HOME": home, "HERMES_HOME": home, "OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "any-key"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        began = time.time()
        with subprocess.Popen([HERMES, "acp"], env={**variables, "PATH": "/usr/bin:/bin"}, cwd=home, **pipes) as hermes:

            def ask(method: str, **params: object) -> dict:
                hermes.stdin.write(
                    json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode() + b"\n"
                )
                hermes.stdin.flush()
                return next(one for one in map(json.loads, hermes.stdout) if one.get("id") == method)["result"]

            ask("initialize", protocolVersion=1)
            servers = [{"type": "http", "name": "shop", "url": tools_url, "headers": []}] if tools_url else []
            session = ask("session/new", cwd=home, mcpServers=servers)["sessionId"]
            answer = ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Hello"}])
            hermes.kill()
        if not answer.get("usage"):
            raise SystemExit("By hand, Hermes did not reach the model.")
        return time.time() - began


def in_yaoyao(api: Remote, expected: float) -> float:
    api.topic = api.new_topic()
    began = time.time()
    api.say("Hello")
    # Polling from the start would be load of the benchmark's own making.
    time.sleep(expected)
    while (turn := api.turns()[0])["state"] in {"queued", "running"}:
        time.sleep(0.05)
    if turn["state"] != "done":
        raise SystemExit(f"The turn failed: {turn['error']}")
    return time.time() - began


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedEndpoint(lambda request: Say("Hello to you")) as model,
        serving(lambda url: tool_server(Path(folder, "calls")).streamable_http_app()) as tools,
        Server(Path(folder) / "data", YAOYAO_MODEL="scripted", YAOYAO_MODEL_BASE_URL=model.url) as server,
    ):
        server.start().add_ada()
        api = server.api
        profile = api.post("profiles", name="Hermes", kind="acp", preset="hermes", command=f"{HERMES} acp")
        api.team = api.post(f"agents/{api.post('agents', name='Iris', profile=profile['id'])['id']}/chat")
        first = in_yaoyao(api, 0)
        (settings,), rounds = server.folder.glob("programs/*/*/home/config.yaml"), []
        for _run in range(RUNS):
            bare, with_tools = (by_hand(settings, model.url, url) for url in (None, f"{tools}/mcp"))
            rounds.append((bare, with_tools, in_yaoyao(api, 0.9 * bare)))
    bare, with_tools, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"ACP turn  {ours:.2f} s, median of {RUNS}; the first, which loads the libraries, {first:.2f} s")
    print(f"by hand, with an MCP server  {with_tools:.2f} s: the turn takes {ours / with_tools:.2f} times that")
    print(f"by hand, with no tools       {bare:.2f} s: the turn takes {ours / bare:.2f} times that; target {TARGET}")


if __name__ == "__main__":
    main()
