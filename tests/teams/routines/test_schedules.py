from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from teams.routines.schedules import Schedule, times_after

BERLIN = "Europe/Berlin"


def during(day, cron):
    """As the server finds them: each time from the one before."""
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(BERLIN)) - timedelta(seconds=1)

    def each(moment):
        while True:
            yield (moment := next(times_after(cron, BERLIN, moment))).astimezone(ZoneInfo(BERLIN))

    return [f"{one:%H:%M}" for one in takewhile(lambda one: f"{one:%F}" == day, each(start))]


@pytest.mark.parametrize(
    ("day", "cron", "times"),
    [
        ("2027-03-28", "30 2 * * *", ["03:00"]),
        ("2027-03-28", "*/30 2 * * *", ["03:00"]),
        ("2027-10-31", "30 2 * * *", ["02:30"]),
        ("2027-10-31", "*/30 2 * * *", ["02:00", "02:30"]),
        ("2027-10-31", "0 9 * * *", ["09:00"]),
    ],
)
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_run(day, cron, times):
    assert during(day, cron) == times


def test_an_hourly_routine_runs_in_every_hour_that_passes():
    assert [len(during(day, "0 * * * *")) for day in ("2027-03-28", "2027-10-31")] == [23, 25]


def test_in_the_repeated_hour_the_next_time_is_never_in_the_past():
    second_pass = datetime(2027, 10, 31, 1, 15, tzinfo=UTC)
    assert [f"{one:%F}" for one in islice(times_after("30 2 * * *", BERLIN, second_pass), 1)] == ["2027-11-01"]


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 * * 1", "Every Monday at 09:00"),
        ("5 18 * * 0", "Every Sunday at 18:05"),
        ("0 8 * * 1-5", "Monday to Friday at 08:00"),
        ("0 7 L * *", "On the last day of each month at 07:00"),
        ("0 * * * *", "Every hour"),
        ("*/5 * * * *", "By the cron expression */5 * * * *"),
        ("", "Only when it is started"),
    ],
)
def test_plain_words_and_cron_say_the_same(cron, words):
    assert (str(Schedule.of(cron)), Schedule.of(cron).as_cron()) == (words, cron)
