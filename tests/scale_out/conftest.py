from contextlib import ExitStack

import pytest

from tests.support.cluster import Cluster
from tests.support.services import new_database


@pytest.fixture
def cluster(tmp_path, model, postgres, furnished_database, furnished_folder):
    """Starts one, with the admin ada."""

    def start(database_url=None, **options):
        url = database_url or new_database(postgres, like=furnished_database)
        profile = {"YAOYAO_MODEL": "scripted", "YAOYAO_MODEL_BASE_URL": model.url}
        servers = stack.enter_context(Cluster(tmp_path, url, may_fork=True, **profile, **options))
        servers.token = (furnished_folder / "ada.token").read_text()
        return servers.start()

    with ExitStack() as stack:
        yield start
