"""Backing up a server that may be running: the database as of one moment, then the files that it names."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.utils import timezone

from artifacts.models import Artifact
from artifacts.storage import open_blob
from teams.chat.actions.blobs import named_blobs
from yaoyao.accounts.models import Workspace
from yaoyao.core import datadir
from yaoyao.core.errors import Conflict
from yaoyao.operations import archive, databases
from yaoyao.operations.archive import Manifest
from yaoyao.operations.databases import STAGED
from yaoyao.operations.scratch import scratch_folder
from yaoyao.startup import pending_migrations

FILES_NAMED = 20


def back_up(target: Path) -> tuple[Manifest, list[str]]:
    """Writes a backup, and returns its manifest and its flaws.

    A flawed backup is better than none, but never replaces another.
    """
    if not databases.holds_data():
        where = connection.settings_dict["NAME"]
        raise Conflict(f"There is nothing to back up in {where}. Give this command the same variables as the server.")
    _expect_no_other_installations(target)
    with (
        scratch_folder(target.parent) as folder,
        datadir.replacing(target, folder) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zipped,
    ):
        _snapshot(folder)
        with databases.staged(folder):
            blobs = sorted(named_blobs(STAGED))
        manifest = Manifest(format=archive.FORMAT, made_at=timezone.now(), installation=_installation(), sha256={})
        with (folder / datadir.DATABASE).open("rb") as database:
            manifest.sha256[datadir.DATABASE] = archive.add(zipped, datadir.DATABASE, database)
        manifest.sha256[datadir.KEY] = archive.add(zipped, datadir.KEY, BytesIO(settings.SECRET_KEY.encode()))
        for sha256 in blobs:
            if _add_blob(zipped, sha256) == sha256:
                manifest.sha256[archive.entry_of(sha256)] = sha256
            else:
                manifest.lost.append(sha256)
        zipped.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
        if (flaws := _flaws(manifest)) and target.exists():
            raise Conflict("\n".join([f"{target} was kept, since the new backup is not whole.", *flaws]))
    return manifest, flaws


def _installation() -> str:
    """Identifies the installation by its first workspace, which is never deleted and keeps its id through a restore."""
    return str(Workspace.objects.of_people().order_by("created_at").values_list("id", flat=True).first())


def _expect_no_other_installations(target: Path) -> None:
    """Refuses to overwrite another installation's backup, which a mistyped variable could otherwise destroy."""
    try:
        with ZipFile(target) as zipped:
            earlier, key = Manifest.model_validate_json(zipped.read(archive.MANIFEST)), zipped.read(datadir.KEY)
    except (OSError, BadZipFile, KeyError, ValueError):
        return
    if not (earlier.installation == _installation() if earlier.installation else key == settings.SECRET_KEY.encode()):
        where = connection.settings_dict["NAME"]
        raise Conflict(
            f"{target} was kept, since it is the backup of another installation than the one in {where}. "
            "Check the variables, or choose another name."
        )


def _flaws(manifest: Manifest) -> list[str]:
    flaws = [] if databases.opens_saved_keys() else [databases.WRONG_KEY]
    # A file that was permanently deleted after the snapshot does not count as missing.
    if lost := manifest.lost and sorted(named_blobs().intersection(manifest.lost)):
        advice = "Is YAOYAO_FILES the same as the server's?"
        flaws.append(f"{len(lost):,} of the files are missing or damaged in {settings.FILES}. {advice}")
        files = Artifact.objects.filter(sha256__in=lost[:FILES_NAMED])[:FILES_NAMED]
        flaws += [f"  {file.path!r}, {file.sha256}" for file in files]
    return flaws


def _snapshot(folder: Path) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(folder / datadir.DATABASE)])
        return
    if pending_migrations():
        raise Conflict("The database is from an earlier release. Back it up with that release.")
    databases.migrate(folder)
    with databases.staged(folder), transaction.atomic(STAGED), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        databases.lift_idle_timeout(DEFAULT_DB_ALIAS)
        databases.copy_rows(DEFAULT_DB_ALIAS, STAGED)


def _add_blob(zipped: ZipFile, sha256: str) -> str | None:
    try:
        content = open_blob(sha256)
    except FileNotFoundError:
        return None
    with content:
        return archive.add(zipped, archive.entry_of(sha256), content)
