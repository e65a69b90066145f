import gc
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
import time_machine
from django.apps import apps
from django.contrib.contenttypes.management import create_contenttypes
from django.contrib.contenttypes.models import ContentType
from django.core.cache import cache
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db import connection
from django.db.backends.postgresql.operations import DatabaseOperations
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import post_migrate
from django.utils import timezone, translation
from filelock import FileLock
from hypothesis import settings

from artifacts import sandbox
from tests.support.model import Model
from tests.support.office import Office, drain_broker
from tests.support.providers import MOCKS
from tests.support.receivers import Mailbox
from tests.support.server import Server
from tests.support.services import Postgres, needed, new_database
from tests.support.site import Site
from yaoyao import services
from yaoyao.agents.actions.profiles import save_default_profile
from yaoyao.core.limits import limits
from yaoyao.demo.endpoint import ScriptedEndpoint

POSTGRES = os.environ.get("TEST_DATABASE_URL")
# These files are not run again on PostgreSQL: they test what is outside the database, and others make their queries.
SAME_QUERIES = {"test_locale", "test_model_backend", "test_previews", "test_programs", "test_remote_agents"}
SAME_QUERIES |= {"test_sandbox", "test_tables", "test_file_tools", "test_requests"}
SAME_QUERIES |= {"test_decisions", "test_finishing", "test_verdicts", "test_web", "test_schema"}
SAME_QUERIES |= {"test_providers", "test_prompts", "test_compaction", "test_packages", "test_repository_tools"}
SAME_QUERIES |= {"test_office_job", "test_writing", "test_workbooks", "test_reading", "test_encodings", "test_tracer"}
SAME_QUERIES |= {"test_shortcuts", "test_chat_apps"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Every flush would make Django's permission rows again. No test needs them, since admins are superusers.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
# It would also make every content type again. Django makes the few that a test needs.
post_migrate.disconnect(create_contenttypes)
post_migrate.disconnect(sender=apps.get_app_config("manager"), dispatch_uid="add_grants")
gc.set_threshold(50_000)

if POSTGRES:
    # TRUNCATE makes new files for each table and index, which takes longer than most tests.
    DatabaseOperations.sql_flush = lambda self, style, tables, **options: [f"DELETE FROM {one}" for one in tables]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The marks by which the Makefile parts the suite."""
    seen = set()
    for item in items:
        needs = set(item.fixturenames)
        if item.path.parent.name == "outside":  # These start programs and servers of their own.
            item.add_marker("system")
        if needs & {"new_server", "postgres", "hermes"}:
            item.add_marker("system")
        elif needs & {"db", "transactional_db"} and item.function not in seen and item.path.stem not in SAME_QUERIES:
            # Its further cases make the same queries.
            seen.add(item.function)
            item.add_marker("either_database")
    # The longest tests go first, so that no core is left idle at the end.
    items.sort(key=lambda item: item.path.parent.name not in {"scale_out", "benchmarks"})
    # Each full collection would walk all that has been imported.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("live"):
        report.outcome, report.longrepr = "failed", f"CI allows no skipped test: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """A database is known by the time of its first migration."""
    with django_db_blocker.unblock():
        MigrationRecorder(connection).record_applied("tests", "0001_initial")


@pytest.fixture(autouse=True)
def _as_after_a_restart():
    """A test's requests run in its own thread, and would leave their language and their counts behind."""
    yield
    translation.deactivate()
    timezone.deactivate()
    cache.clear()
    ContentType.objects.clear_cache()


@pytest.fixture
def model():
    scripted = Model()
    with ScriptedEndpoint(scripted.answer) as endpoint:
        scripted.url = endpoint.url
        yield scripted
        scripted.release.set()
    if scripted.errors:
        raise scripted.errors[0]


@pytest.fixture
def profile(transactional_db, model):
    drain_broker(run=False)
    return save_default_profile({"model": "scripted", "base_url": model.url, "api_key": "sk-secret-key"})


@pytest.fixture
def office(profile):
    """A person with the starter team."""
    return Office("ada")


@pytest.fixture
def boss(profile):
    """As `office`, for an admin."""
    return Office("bea", is_admin=True)


@pytest.fixture
def remote():
    from tests.support.outside import RemoteAgent, serving

    agent = RemoteAgent()
    with serving(agent.app, key="far-secret"):
        agent.settings = {"kind": "a2a", "base_url": agent.url, "api_key": "far-secret"}
        yield agent
        agent.release.set()


@pytest.fixture
def hermes(bubblewrap):
    from tests.support.outside import HERMES

    if not HERMES.exists():
        pytest.skip("Hermes is not installed: run `make hermes`")
    return {"kind": "acp", "preset": "hermes", "command": f"{HERMES} acp"}


@pytest.fixture
def outsider(profile):
    return Office("eve")


@pytest.fixture
def configure(profile):
    """Change the profile, as an admin would."""
    return lambda **settings: save_default_profile(settings)


@pytest.fixture
def provider(configure, model):
    """Puts the scripted model behind a provider's own API, and the profile on that."""
    with ExitStack() as running:

        def start(name, window=1_000_000, **settings):
            mock = running.enter_context(MOCKS[name](model.answer, window))
            configure(**{**mock.settings(name), **settings})
            return mock

        yield start


@pytest.fixture
def loopback(transactional_db, settings):
    """This process's routes on a real port, since the Manager and its runtimes talk only HTTP."""

    class Quiet(WSGIRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadedWSGIServer(("127.0.0.1", 0), Quiet) as server:
        server.set_app(WSGIHandler())
        settings.OWN_URL = settings.LISTENING_URL = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield settings.OWN_URL
        server.shutdown()


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def receiver(site, settings):
    """A site that notifications and webhooks may reach."""
    settings.NOTIFY_PRIVATE_HOSTS = [site.host]
    return site


@pytest.fixture
def mailbox(settings):
    with Mailbox() as running:
        for name, value in {**services.email(running.url), "EMAIL_URL": running.url}.items():
            setattr(settings, name, value)
        yield running


@pytest.fixture
def colleague(office, outsider):
    outsider.join(office)
    outsider.team, outsider.topic, outsider.agents = office.team, office.topic, office.agents
    return outsider


@pytest.fixture
def bubblewrap():
    if why := sandbox.problem():
        pytest.skip(why)


@pytest.fixture
def chinese_font():
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh"])):
        pytest.skip("No Chinese font is installed")


@pytest.fixture
def shared_folder():
    """One that the sandbox's user can read, which is another user when the tests run as root."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def drop_box(shared_folder):
    """A folder that a trusted program can write to, as whichever user it runs."""
    shared_folder.chmod(0o777)
    return shared_folder


@pytest.fixture
def limit(monkeypatch):
    def set_limits(**values):
        for name, value in values.items():
            monkeypatch.setattr(limits, name, value)

    return set_limits


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now()) as traveller:
        yield traveller


@pytest.fixture(scope="session")
def furnished_folder(tmp_path_factory):
    """A migrated data folder with the admin ada. Copying it is quicker than making it for each server."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own
    server = Server(shared / "furnished", may_fork=True)
    with FileLock(shared / "furnished.lock"):
        if not server.folder.exists():
            server.add_ada()
    return server.folder


@pytest.fixture(scope="session")
def postgres():
    """The URL of the PostgreSQL server that the suite runs on, or else of a new one."""
    if POSTGRES:
        yield POSTGRES
    else:
        with needed(Postgres) as own:
            yield own.url


@pytest.fixture(scope="session")
def furnished_database(postgres, furnished_folder, tmp_path_factory):
    """The same data in PostgreSQL."""
    folder, url = tmp_path_factory.mktemp("moved"), new_database(postgres)
    source = shutil.copytree(furnished_folder, folder / "source")
    assert Server(source, may_fork=True).command("backup", "backup.zip").returncode == 0
    restored = Server(folder / "data", may_fork=True, DATABASE_URL=url).command("restore", "backup.zip")
    assert restored.returncode == 0, restored.stderr
    return url


@pytest.fixture
def server(new_server, furnished_folder, request):
    shutil.copytree(furnished_folder, new_server.folder)
    if POSTGRES and not request.node.get_closest_marker("sqlite"):
        new_server.variables["DATABASE_URL"] = new_database(
            POSTGRES, like=request.getfixturevalue("furnished_database")
        )
    return new_server


@pytest.fixture
def new_server(tmp_path, model, request):
    """The real server in a process of its own, with no data and not yet started."""
    with Server(tmp_path / "data", may_fork=True, YAOYAO_MODEL="scripted", YAOYAO_MODEL_BASE_URL=model.url) as process:
        if request.node.get_closest_marker("installed") and "INSTALLED_YAOYAO" in os.environ:
            process.forks, process.executable = False, os.environ["INSTALLED_YAOYAO"]
        yield process
