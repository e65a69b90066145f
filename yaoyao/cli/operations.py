"""The commands for operating and maintaining a server."""

from pathlib import Path
from typing import IO

import click
from django.db import DatabaseError

from yaoyao import server, startup
from yaoyao.core import datadir
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.outages import is_outage

MARKS = {"ok": "✓", "warning": "!", "fault": "✗"}


@click.command()
def migrate() -> None:
    """Bring the database up to date, as every server does when it starts."""
    startup.set_up_django(announce=True)
    click.echo("The database is up to date.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite FILE, once the new backup is whole.")
def backup(file: Path, replace: bool) -> None:
    """Save the database, the files and the keys in one zip. The server may be running."""
    if file.exists() and not replace:
        raise Invalid(f"{file} exists. Choose another name, or add --replace.")
    startup.load_installation()
    from yaoyao.operations.backup import back_up

    try:
        manifest, flaws = back_up(file.resolve())
    except (FileNotFoundError, PermissionError) as error:
        raise Invalid(f"{file} cannot be written: {error.strerror}.") from None
    click.echo(f"Saved {file}, with {_files(manifest.sha256)}. It holds the secret key, so keep it private.")
    if flaws:
        raise SystemExit("\n".join(flaws))


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Discard the data that the server has now.")
def restore(file: IO[bytes], replace: bool) -> None:
    """Put a backup into the database and the storage that the variables name. Stop the server first."""
    startup.load_django()
    from yaoyao.operations import restore

    try:
        with server.lock_data_folder():
            manifest = restore.restore(file, may_replace=replace)
    except DatabaseError as error:
        if is_outage(error):
            raise
        raise Conflict(
            f"The server's database does not take the backup ({error}). Restore into an empty one."
        ) from None
    click.echo(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC, with {_files(manifest.sha256)}.")
    if manifest.lost:
        click.echo(f"It lacks {len(manifest.lost):,} more, which its server's storage did not have.", err=True)


@click.command()
@click.option("--skip-models", is_flag=True, help="Do not send each model its one small request.")
def doctor(skip_models: bool) -> None:
    """Check the set-up that the variables describe. Exits with 1 if anything is broken."""
    if not datadir.holds_an_installation():
        click.echo(f"{MARKS['fault']} Database: {startup.NoInstallation(place=startup.where())}")
        raise SystemExit(1)
    startup.load_django()
    from yaoyao.cli.progress import plain
    from yaoyao.operations.doctor import examine

    has_fault = False
    for subject, finding in examine(calls_models=not skip_models):
        has_fault |= finding.grade == "fault"
        click.echo(plain(f"{MARKS[finding.grade]} {subject}: {finding.text}"))
    raise SystemExit(int(has_fault))


def warn_of_a_wrong_key() -> None:
    from yaoyao.operations.databases import WRONG_KEY, opens_saved_keys

    if not opens_saved_keys():
        click.echo(f"Warning: {WRONG_KEY}", err=True)


def _files(entries: dict[str, str]) -> str:
    count = sum(name.startswith(f"{datadir.FILES}/") for name in entries)
    return f"{count:,} stored file{'' if count == 1 else 's'}"
