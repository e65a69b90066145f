"""The private server of `yaoyao run`: a child process with a data folder of its own."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from yaoyao import server, services, startup
from yaoyao.core import datadir
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Invalid

USERNAME = "you"
_SAVED_SETTINGS = (
    *("provider", "model", "base_url", "api_key", "takes_images", "input_price", "output_price"),
    *("cached_input_price", "context_window", "max_output_tokens", "reasoning_effort"),
    *("max_running_turns", "first_token_seconds", "chunk_seconds", "turn_seconds"),
    *("tools", "search", "search_url", "search_key", "private_hosts", "sandbox_environment"),
)


def chosen_models() -> dict[str, Any]:
    """Returns the agents' and the reviewer's models, from the environment or else as saved on the Models page."""
    has_a_server = datadir.holds_an_installation()
    startup.load_django()
    from runtimes.protocol.pairing import outside_runtimes
    from teams.reviews.models import ReviewerChoice
    from yaoyao.agents.actions.profiles import reviewer_from_environment, settings_from_environment, tool_settings_from
    from yaoyao.agents.models import Profile

    def settings_of(profile: Profile) -> dict[str, Any]:
        return {name: getattr(profile, name) for name in _SAVED_SETTINGS}

    outside_runtimes()
    if model := settings_from_environment():
        return {"agents": model, "reviewer": reviewer_from_environment(model)}
    if has_a_server := has_a_server and not startup.is_empty():
        startup.set_up_django()
    if has_a_server and (saved := Profile.objects.of_models().default()):
        choice = ReviewerChoice.objects.order_by("workspace__created_at").first()
        reviewer = reviewer_from_environment(settings_of(saved)) or (choice and settings_of(choice.profile))
        return {"agents": {**settings_of(saved), **tool_settings_from(os.environ)}, "reviewer": reviewer}
    raise Invalid("No model is set up. Connect one with `yaoyao serve`, or set YAOYAO_MODEL.")


@contextmanager
def started(folder: Path, models: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Starts an instance, and yields its URL and a token for it."""
    environment = {**os.environ, **services.EMBEDDED, "YAOYAO_DATA_DIR": str(folder)}
    # With -P, a folder named `teams` or `artifacts` in the working directory cannot shadow ours.
    command = [sys.executable, "-P", "-m", "yaoyao", "private-instance"]
    pipe = subprocess.PIPE
    # The child has its own session, so that it survives Ctrl-C long enough to be stopped gracefully.
    with subprocess.Popen(
        command, env=environment, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as child:
        assert child.stdin
        assert child.stdout
        print(json.dumps(models, default=str), file=child.stdin, flush=True)
        if not (line := child.stdout.readline()):
            raise Conflict("The private instance did not start.")
        try:
            yield tuple(json.loads(line))
        finally:
            child.stdin.close()
            child.wait()


@click.command(hidden=True)
def private_instance() -> None:
    """Read the models from standard input, print a URL and a token, and serve until the input ends."""
    with server.serving():
        from teams.reviews import reviewers
        from yaoyao.accounts.access import person
        from yaoyao.accounts.actions.users import create_user, issue_token
        from yaoyao.accounts.models import User
        from yaoyao.agents.actions.profiles import save_default_profile

        models = json.loads(sys.stdin.readline())
        save_default_profile(models["agents"])
        user = User.objects.first() or create_user(USERNAME, None)
        reviewer = models["reviewer"] and save_default_profile(models["reviewer"], "reviewer").id
        reviewers.choose(Actor.server(person(user).workspace_id), reviewer)
        token = issue_token(user, "yaoyao run")

        def ready(url: str, stop: Callable[[], None]) -> None:
            def stop_with_parent() -> None:
                while os.read(sys.stdin.fileno(), 1024):
                    pass
                stop()

            threading.Thread(target=stop_with_parent, daemon=True).start()
            click.echo(json.dumps([url, token]))

        server.serve("127.0.0.1", 0, ready)
