"""LangGraph, AutoGen and our first release on the same plans, each in a temporary environment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.plans import FIRST_RELEASE, Result, Script, Task, Yaoyao, embedded
from yaoyao.demo.endpoint import ScriptedEndpoint

HERE = Path(__file__).parent
PEERS = {
    "LangGraph": ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0", "langchain-openai==1.8.11"],
    "AutoGen": ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5"],
}
FIRST_RELEASE_COMMIT = "4503e97"
UV = shutil.which("uv") or ".tools/bin/uv"
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "AUTOGEN_DISABLE_RUNTIME_TRACING": "true", "OTEL_SDK_DISABLED": "true"}


@dataclass
class Peer:
    name: str
    process: subprocess.Popen

    def run(self, plan: list[Task]) -> Result:
        """Building the graph is not counted."""
        print(json.dumps([asdict(task) for task in plan]), file=self.process.stdin, flush=True)
        return Result(*json.loads(self.process.stdout.readline()))


@contextmanager
def _peer(name: str, model_url: str) -> Iterator[Peer]:
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/venv/bin/python"
        subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, f"{folder}/venv"], check=True)
        subprocess.run([UV, "pip", "install", "-q", "--compile-bytecode", "-p", python, *PEERS[name]], check=True)
        line, pipe = [python, HERE / f"with_{name.lower()}.py", model_url], subprocess.PIPE
        environment = {"PATH": os.environ["PATH"], **NO_TELEMETRY}
        with subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=environment) as process:
            yield Peer(name, process)


@contextmanager
def _first_release(script: Script, model_url: str) -> Iterator[Yaoyao]:
    """It is taken from the repository's history, and installed with its own lock file."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "archive", "--output", f"{folder}/source.tar", FIRST_RELEASE_COMMIT], check=True)
        subprocess.run(["tar", "-xf", "source.tar"], cwd=folder, check=True)
        subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, f"{folder}/venv"], check=True)
        install = [UV, "pip", "install", "-q", "--compile-bytecode", "-p", f"{folder}/venv/bin/python"]
        subprocess.run([*install, "--constraints", f"{folder}/requirements.lock", folder], check=True)
        with embedded(model_url, executable=f"{folder}/venv/bin/yaoyao") as server:
            yield Yaoyao(server, script, FIRST_RELEASE)


@contextmanager
def contenders() -> Iterator[tuple[Script, list[Yaoyao | Peer]]]:
    script = Script()
    with ExitStack() as stack:
        url = stack.enter_context(ScriptedEndpoint(script)).url
        everyone: list[Yaoyao | Peer] = [Yaoyao(stack.enter_context(embedded(url)), script)]
        if "--alone" not in sys.argv:
            everyone.append(stack.enter_context(_first_release(script, url)))
            everyone += [stack.enter_context(_peer(name, url)) for name in PEERS]
        yield script, everyone
