"""`yaoyao runtime`: one bundled runtime alone, and the protocol for third parties."""

import json
import os
from collections.abc import Callable

import click
from django.conf import settings

from yaoyao import server
from yaoyao.core.errors import Invalid

A_KIND = click.Choice(["sub_agile", "swarm"])
MARKS = {"kept": "✓", "broken": "✗", "not tried": "–"}


@click.group()
def runtime() -> None:
    """Serve or check a runtime."""


@runtime.command()
@click.option("--kind", required=True, type=A_KIND)
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 serves the local network.")
@click.option("--port", default=8001, show_default=True, type=click.IntRange(0, 65535))
def serve(kind: str, host: str, port: int) -> None:
    """Run one bundled runtime alone, for a Manager elsewhere. It needs a data folder and a model of its own."""
    from runtimes.protocol import pairing

    pairing.from_environment(kind)
    if os.environ.get("REDIS_URL"):
        raise Invalid(
            "A runtime alone is one process with data of its own. Unset REDIS_URL, and the Manager's DATABASE_URL."
        )
    os.environ["YAOYAO_SERVED_RUNTIME"] = kind
    with server.serving("yaoyao.standalone.settings", announce=True):
        from yaoyao.agents.actions.profiles import save_default_profile, settings_from_environment
        from yaoyao.agents.models import Profile

        if model := settings_from_environment():
            save_default_profile(model)
        if not Profile.objects.exists():
            raise Invalid("The runtime needs a model. Set YAOYAO_MODEL.")

        def ready(url: str, stop: Callable[[], None]) -> None:
            click.echo(f"The {kind} runtime is serving at {url}\nIts data is in {settings.DATA_DIR}")
            click.echo(f"Start the Manager with the same two secrets, and {pairing.PREFIXES[kind]}_BASE_URL={url}")

        server.serve(host, port, ready)


@runtime.command()
@click.argument("url")
@click.option("--kind", type=A_KIND, help="Default: the one whose API key is in the environment.")
@click.option("--host", default="127.0.0.1", show_default=True, help="This machine, as the runtime reaches it.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="For its callbacks. Default: a free one.")
@click.option("--seconds", default=300, show_default=True, type=click.IntRange(1), help="How long a run may take.")
def check(url: str, kind: str | None, host: str, port: int, seconds: int) -> None:
    """Play the Manager to the runtime at URL, and say where it breaks the protocol. It starts two small runs."""
    settings.configure(USE_I18N=False)
    from runtimes.protocol import pairing
    from runtimes.protocol.conformance import Examination
    from runtimes.protocol.listener import Listener
    from yaoyao.cli.progress import plain

    kinds = [kind] if kind else [one for one, prefix in pairing.PREFIXES.items() if os.environ.get(f"{prefix}_API_KEY")]
    if len(kinds) != 1:
        raise click.UsageError("Give --kind, and set that runtime's API_KEY and SIGNING_SECRET variables.")
    paired = pairing.from_environment(kinds[0], url)
    has_failed = False
    click.echo(f"P is {paired.create_url}, with the secrets in {pairing.PREFIXES[kinds[0]]}_…")
    with Listener(host, port, paired) as listener:
        for finding in Examination(kinds[0], paired, listener, seconds).findings():
            has_failed |= finding.outcome == "broken"
            why = f"\n    {finding.outcome.capitalize()}: {finding.why}" if finding.why else ""
            click.echo(plain(f"{MARKS[finding.outcome]} {finding.rule}{why}"))
    click.echo("The check failed: see each ✗ for the cause." if has_failed else "The runtime keeps to the protocol.")
    raise SystemExit(int(has_failed))


@runtime.command()
def schema() -> None:
    """Print the protocol's JSON Schema."""
    from runtimes.protocol.schemas import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
