"""The `yaoyao` command. Django is set up inside each command, once the data folder is known."""

import sys
from collections.abc import Callable
from typing import Any

import click
from django.core.exceptions import ImproperlyConfigured
from django.db.migrations.exceptions import MigrationSchemaMissing

from yaoyao import server, startup
from yaoyao.cli.check import check
from yaoyao.cli.compose import compose
from yaoyao.cli.demo import demo
from yaoyao.cli.instance import private_instance
from yaoyao.cli.operations import backup, doctor, migrate, restore, warn_of_a_wrong_key
from yaoyao.cli.run import run
from yaoyao.cli.runtime import runtime
from yaoyao.core.errors import Refusal
from yaoyao.core.outages import is_outage
from yaoyao.core.postgres import peers


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (Refusal, ImproperlyConfigured, PermissionError, MigrationSchemaMissing) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except Exception as error:
            if not is_outage(error):
                raise
            click.echo(f"Error: {' '.join(str(error).split())}\n`yaoyao doctor` may tell more.", err=True)
            ctx.exit(1)


@click.group(
    cls=Commands, commands=[run, check, compose, runtime, demo, backup, restore, doctor, migrate, private_instance]
)
@click.version_option(package_name="yaoyao")
def main() -> None:
    """A group chat where AI agents deliver work, and the server decides that it is done."""


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 serves the local network.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Migrate and serve. Without REDIS_URL it is also the worker."""
    with server.serving(announce=True):
        from django.conf import settings

        from runtimes.protocol.pairing import outside_runtimes
        from teams.composition.classifier import forced_tier
        from yaoyao.accounts.actions.users import setup_token
        from yaoyao.agents.actions.profiles import save_default_profile, settings_from_environment

        if model := settings_from_environment():
            with startup.one_at_a_time():
                save_default_profile(model)
        outside = outside_runtimes()
        warn_of_a_wrong_key()

        def ready(url: str, stop: Callable[[], None]) -> None:
            click.echo(f"Yaoyao is serving at {url}")
            if settings.DATABASE_URL:
                click.echo(f"Its data is in PostgreSQL, and its files are in {settings.FILES}")
            else:
                click.echo(f"Its data is in {settings.DATA_DIR}")
            if settings.SCALED_OUT:
                click.echo("Agents answer only while a `yaoyao worker` runs")
            for kind, paired in outside.items():
                click.echo(f"The mode {kind} goes to {paired.create_url}")
            if tier := forced_tier():
                click.echo(f"LOKI_COMPLEXITY forces the tier {tier} on all requirements")
            if token := setup_token():
                click.echo(f"\nOpen this link to create the admin account:\n{url}/setup/{token}")

        server.serve(host, port, ready)


@main.command()
def worker() -> None:
    """Run agents' turns for the web servers that have the same REDIS_URL."""
    startup.load_django()
    from django.conf import settings

    from runtimes.protocol.pairing import outside_runtimes

    if not settings.SCALED_OUT:
        raise click.UsageError("Set REDIS_URL, as for the web servers. Without it, `yaoyao serve` is its own worker.")
    peers.set_worker_name()
    startup.set_up_django(announce=True)
    outside_runtimes()
    warn_of_a_wrong_key()
    server.work(lambda: click.echo(f"A Yaoyao worker is running. It reaches the web servers at {settings.OWN_URL}"))


@main.group()
def user() -> None:
    """Manage users."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="May set up models and use Django admin.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(name: str, admin: bool, password_stdin: bool) -> None:
    """Make a user with a workspace."""
    startup.set_up_django(announce=True)
    from yaoyao.accounts.actions.users import create_user

    password = None
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    elif sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    create_user(name, password, is_admin=admin)
    click.echo(f"Added {name}." if password else f"Added {name} with no password, for use with `yaoyao token`.")


@main.command()
@click.argument("name")
def token(name: str) -> None:
    """Print a new API token for a user."""
    startup.load_installation()
    startup.set_up_django()
    from yaoyao.accounts.actions.users import issue_token
    from yaoyao.accounts.models import User

    owner = User.objects.filter(username=name, is_active=True).first()
    if owner is None:
        raise click.UsageError(f"There is no active user {name!r}. Make one with `yaoyao user add`.")
    click.echo(issue_token(owner, "Command line"))
