"""Restores a backup, after verifying all of it. Files are only added, and the rows change in one transaction."""

import os
import shutil
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files import File
from django.db import DEFAULT_DB_ALIAS, transaction

from artifacts import storage
from teams.chat.actions.blobs import named_blobs
from yaoyao.core import crypto, datadir
from yaoyao.core.errors import Conflict
from yaoyao.core.postgres import peers
from yaoyao.events.models import Receipt
from yaoyao.operations import archive, databases
from yaoyao.operations.archive import Damaged, Manifest
from yaoyao.operations.databases import STAGED
from yaoyao.operations.scratch import scratch_folder
from yaoyao.startup import set_up_django


def restore(file: IO[bytes], *, may_replace: bool) -> Manifest:
    """Restores the backup. The caller must hold the data folder's lock."""
    with archive.verified(file) as (zipped, manifest), scratch_folder(settings.DATA_DIR) as folder:
        if peers.has_others():
            raise Conflict("Other Yaoyao processes are using this database. Stop every web server and worker first.")
        if databases.holds_data() and not may_replace:
            raise Conflict("This server already has users. Add --replace to put the backup in place of all its data.")
        key = zipped.read(datadir.KEY).decode()
        zipped.extract(datadir.DATABASE, folder)
        databases.migrate(folder)
        with databases.staged(folder):
            blobs = named_blobs(STAGED) - {*manifest.lost}
            if lacking := [one for one in blobs if manifest.sha256.get(archive.entry_of(one)) != one]:
                raise Damaged(why=f"it lacks {archive.entry_of(lacking[0])}")
            set_up_django()
            if "://" not in settings.FILES:
                settings.MEDIA_ROOT.mkdir(parents=True, exist_ok=True)
            for sha256 in blobs:
                _put_blob(zipped, sha256)
            keeps_own_key = bool(os.environ.get("YAOYAO_SECRET_KEY"))
            with transaction.atomic():
                databases.lift_idle_timeout(DEFAULT_DB_ALIAS)
                databases.copy_rows(STAGED, DEFAULT_DB_ALIAS)
                if keeps_own_key and key != settings.SECRET_KEY:
                    _change_key(key)
        if not keeps_own_key:
            datadir.save_secret_key(key)
    return manifest


def _put_blob(zipped: ZipFile, sha256: str) -> None:
    # The entry is copied first, because storage back ends seek, and seeking in a zip decompresses it again.
    with zipped.open(archive.entry_of(sha256)) as entry, TemporaryFile(dir=settings.DATA_DIR) as copy:
        shutil.copyfileobj(entry, copy)
        storage.put(sha256, File(copy, sha256))


def _change_key(old: str) -> None:
    """Converts the data that depends on the backup's secret key to this server's key."""

    def resealed(value: str | dict[str, str]) -> object:
        if isinstance(value, dict):
            return {name: resealed(one) for name, one in value.items()}
        with suppress(crypto.Unreadable):
            return crypto.seal(crypto.unseal(value, old))
        return value

    for model, names in databases.sealed_fields():
        for row in model._base_manager.values("pk", *names):
            model._base_manager.filter(pk=row["pk"]).update(**{name: resealed(row[name]) for name in names})
    Receipt.objects.update(fingerprint="")
    Session.objects.all().delete()
