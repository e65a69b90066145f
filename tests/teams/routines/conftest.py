import pytest

from tests.support.model import finish, write

HOUR = 3600


def add_routine(office, **terms):
    usual = {"name": "Weekly", "team": office.team["id"], "request": "Write report.md", "cron": "0 * * * *"}
    return f"routines/{office.post('routines', **{**usual, **terms})['id']}"


def statuses(office, routine):
    return [run["status"] for run in office.all(f"{routine}/runs")][::-1]


@pytest.fixture
def diligent(model):
    model.always("Lead", lambda request: [write("report.md", "All is well."), finish()])
