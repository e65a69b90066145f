"""Diagnoses an installation, without migrating it or changing any data."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.core import checks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from artifacts import sandbox, storage
from artifacts.formats import fonts
from artifacts.models import Artifact
from runtimes.backends.probe import probe
from runtimes.protocol import pairing, wire
from yaoyao.agents.actions.profiles import draft_profile, settings_from_environment
from yaoyao.agents.models import DEFAULT_PROFILE, Profile
from yaoyao.core.db import identity
from yaoyao.core.limits import MB
from yaoyao.core.logs import scrubbed
from yaoyao.jobs import workers
from yaoyao.operations import databases, probes
from yaoyao.process.isolation import isolated
from yaoyao.startup import is_empty, pending_migrations

LITTLE_SPACE = 500 * MB
FILES_LOOKED_FOR = 200


@dataclass(frozen=True)
class Finding:
    grade: Literal["ok", "warning", "fault"]
    text: str


Check = Callable[[], Iterator[Finding]]


def examine(*, calls_models: bool) -> Iterator[tuple[str, Finding]]:
    of_the_database = list(_run("Database", _database))
    yield from of_the_database
    has_tables = all(finding.grade == "ok" for _subject, finding in of_the_database)
    if has_tables:
        with suppress(OSError):  # The check of the files reports this error.
            storage.make_folder()
    wanted: list[tuple[str, Check, bool]] = [
        ("Data folder", _data_folder, True),
        ("Files", _storage, True),
        ("Files", _stored_files, has_tables),
        ("Secret key", _secret_key, has_tables),
        ("Redis", _redis, settings.SCALED_OUT),
        ("Web server", _web_server, settings.SCALED_OUT),
        ("Address", _address, True),
        ("Runtimes", _runtimes, True),
        ("Sandbox", _sandbox, True),
        ("Fonts", _fonts, True),
        ("Model", _models, has_tables and calls_models),
    ]
    for subject, check, applies in wanted:
        if applies:
            yield from _run(subject, check)


def _run(subject: str, check: Check) -> Iterator[tuple[str, Finding]]:
    try:
        for finding in check():
            yield subject, finding
    except Exception as error:
        yield subject, Finding("fault", scrubbed(" ".join(str(error).split()) or repr(error)))


def _database() -> Iterator[Finding]:
    probes.ask_database()
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if (problem := cursor.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                yield Finding("fault", f"It is damaged ({problem}). Restore a backup into an empty data folder.")
    where = f"{connection.display_name}, {connection.settings_dict['NAME']}"
    if is_empty():
        yield Finding(
            "fault", f"{where}, is empty. If that is meant, run `yaoyao migrate`. If not, check the variables."
        )
    elif pending := pending_migrations():
        yield Finding("warning", f"{where}, lacks {len(pending)} migrations. Run `yaoyao migrate`, then this again.")
    else:
        yield Finding("ok", where)


def _data_folder() -> Iterator[Finding]:
    free = shutil.disk_usage(settings.DATA_DIR).free
    yield Finding("ok" if free > LITTLE_SPACE else "warning", f"{settings.DATA_DIR}, with {free // MB:,} MB free")


def _storage() -> Iterator[Finding]:
    name = default_storage.save(f"doctor-{uuid.uuid4().hex}", ContentFile(b"probe"))
    try:
        default_storage.open(name).close()
    finally:
        default_storage.delete(name)
    yield Finding("ok", f"{settings.FILES} can be written and read")


def _stored_files() -> Iterator[Finding]:
    newest = Artifact.objects.filter(deleted=False).order_by("-created_at")[:FILES_LOOKED_FOR]
    if missing := [file for file in newest if not default_storage.exists(storage.name_of(file.sha256))]:
        yield Finding(
            "fault", f"{len(missing)} of the newest files are not there. Is YAOYAO_FILES the same everywhere?"
        )
    if others := storage.other_marks(identity()):
        advice = "so orphaned files are kept. If that one is out of use, delete its mark"
        yield Finding("warning", f"Another database has used this storage, {advice}: {', '.join(others)}")


def _secret_key() -> Iterator[Finding]:
    if databases.opens_saved_keys():
        yield Finding("ok", "It opens the saved API keys")
    else:
        yield Finding("fault", databases.WRONG_KEY)


def _redis() -> Iterator[Finding]:
    probes.ask_redis()
    yield Finding("ok", "It answers")
    if not workers.is_any_alive():
        yield Finding("fault", "No worker is using it. Start `yaoyao worker` with these same variables.")


def _web_server() -> Iterator[Finding]:
    try:
        wire.call("GET", f"{settings.OWN_URL}/readyz")
    except (wire.Unreachable, wire.Rejected) as error:
        advice = "Start `yaoyao serve`, or set YAOYAO_INTERNAL_URL to where workers reach it."
        if error.details.get("status") == 503:
            advice = "It runs, but lacks the database, its files or Redis, or is stopping."
        yield Finding("fault", f"{settings.OWN_URL}: {error}. {advice}")
    else:
        yield Finding("ok", f"It is ready at {settings.OWN_URL}")


def _address() -> Iterator[Finding]:
    if not settings.PUBLIC_URL:
        yield Finding("ok", "No YAOYAO_PUBLIC_URL: the server answers on this machine, or with --host on its network")
    elif not settings.SECURE_SSL_REDIRECT:
        yield Finding("warning", f"{settings.PUBLIC_URL} is plain HTTP, so passwords travel unencrypted")
    else:
        found = checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True)
        problems = [Finding("warning", problem.msg) for problem in found if not problem.is_silenced()]
        yield from problems or [Finding("ok", f"{settings.PUBLIC_URL}, and Django's deployment checks pass")]


def _runtimes() -> Iterator[Finding]:
    for kind, paired in pairing.outside_runtimes().items():
        yield Finding("ok", f"{kind} goes to {paired.create_url}. `yaoyao runtime check` tries it.")


def _fonts() -> Iterator[Finding]:
    try:
        yield Finding("ok", f"Chinese in PDFs and charts is set in {isolated(fonts.families_for, '中文')[0]}")
    except fonts.NoFont as refusal:
        yield Finding("warning", f"PDFs and charts cannot have Chinese. {refusal}")


def _sandbox() -> Iterator[Finding]:
    problem = sandbox.problem()
    yield Finding("warning", problem) if problem else Finding("ok", "Commands can run")


def _models() -> Iterator[Finding]:
    profiles = {profile.name: profile for profile in Profile.objects.of_models()}
    if given := settings_from_environment():
        saved = profiles.get(DEFAULT_PROFILE)
        profiles[DEFAULT_PROFILE] = draft_profile(saved.id if saved else None, **given, name=DEFAULT_PROFILE)
    if not profiles:
        yield Finding("warning", "None is set up. Connect one on the Models page, or set YAOYAO_MODEL.")
    for profile in profiles.values():

        def check(profile: Profile = profile) -> Iterator[Finding]:
            findings = probe(profile).findings
            yield Finding("ok", f"“{profile.name}” answers, and calls tools")
            for one in findings:
                yield Finding("warning" if one.works is False else "ok", f"“{profile.name}”: {one.text}")

        yield from (finding for _subject, finding in _run("", check))
