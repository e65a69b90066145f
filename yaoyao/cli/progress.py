"""Following a goal in the terminal. Progress goes to standard error, so that standard output holds the result."""

import re
import sys
import time
from typing import Any

import click

from yaoyao.cli.client import Client

POLL_SECONDS = 0.2
UNDER_WAY = {"running", "reviewing", "cancelling"}
NOT_AGENTS = {"deployment": "The runtime", "review": "The reviewer"}

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Removes control characters, so that a model's text cannot control the terminal."""
    return _CONTROLS.sub("", text)


def say(text: str, **style: Any) -> None:
    click.secho(plain(text), err=True, **style)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


class Progress:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.after = client.get("me")["workspaces"][0]["last_event"]
        self.names: dict[str, str] = {}
        self.started: set[str] = set()

    def follow(self, goal: dict[str, Any]) -> dict[str, Any]:
        """Print what happens, and return the goal once it needs a person or has ended."""
        while True:
            goal = dict(self.client.get(f"goals/{goal['id']}"))
            while events := self.client.get("events", after=self.after)["results"]:
                self.after = events[-1]["seq"]
                for event in events:
                    if event["data"].get("topic") == goal["topic"]:
                        self._show(event["type"], event["data"])
            if goal["status"] not in UNDER_WAY:
                return goal
            time.sleep(POLL_SECONDS)

    def _show(self, type: str, data: dict[str, Any]) -> None:
        if type == "artifact.created" and not data["is_upload"]:
            verb = "deleted" if data["deleted"] else "wrote"
            say(f"· {data['author_name']} {verb} {data['path']} (version {data['version']})", dim=True)
        elif type == "turn.updated" and data["state"] == "running" and data["id"] not in self.started:
            self.started.add(data["id"])
            who = NOT_AGENTS.get(data["kind"]) or self._name(data["agent"])
            say(f"· {who} is working", dim=True)
        elif type.startswith("message.") and data["status"] != "streaming" and data["kind"] != "result":
            self._show_message(data)

    def _show_message(self, message: dict[str, Any]) -> None:
        author = message["author"]
        if author["kind"] == "system":
            say("\n    ".join([f"· {message['text']}", *message["detail"].splitlines()]), dim=True)
        elif author["kind"] == "agent" and (words := " ".join(filter(None, [message["text"], message["detail"]]))):
            say(f"{author['name']}: {words}", fg="red" if message["status"] == "failed" else None)

    def _name(self, agent_id: str) -> str:
        if agent_id not in self.names:
            self.names[agent_id] = self.client.get(f"agents/{agent_id}")["name"]
        return self.names[agent_id]
