"""When a routine runs: cron expressions, the plain words for the usual ones, and changes of the clocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.errors import Invalid
from yaoyao.core.zones import zone_named

FREQUENCIES = {
    "weekly": gettext_lazy("Every week"),
    "daily": gettext_lazy("Every day"),
    "weekdays": gettext_lazy("Monday to Friday"),
    "monthly": gettext_lazy("Every month"),
    "hourly": gettext_lazy("Every hour"),
    "cron": gettext_lazy("By a cron expression"),
    "never": gettext_lazy("Only when it is started"),
}
LAST_DAY = "L"
_SIMPLE = re.compile(r"(\d\d?) (\d\d?) (?:\* \* (\*|1-5|[0-7])|([1-9]|1\d|2[0-8]|L) \* \*)")


@dataclass(frozen=True)
class Schedule:
    """A schedule as a person picks it."""

    frequency: str = "weekly"
    at: time = time(9)
    weekday: int = 0
    """0 is Monday."""
    day: str = "1"
    cron: str = ""

    @classmethod
    def of(cls, cron: str) -> Self:
        if found := _SIMPLE.fullmatch(cron):
            minute, hour, weekday, day = found.groups()
            frequency = "monthly" if day else {"*": "daily", "1-5": "weekdays"}.get(weekday, "weekly")
            number = (int(weekday) - 1) % 7 if frequency == "weekly" else 0
            return cls(frequency, time(int(hour), int(minute)), number, day or "1", cron)
        return cls({"": "never", "0 * * * *": "hourly"}.get(cron, "cron"), cron=cron)

    def as_cron(self) -> str:
        clock = f"{self.at.minute} {self.at.hour}"
        return {
            "weekly": f"{clock} * * {(self.weekday + 1) % 7}",
            "daily": f"{clock} * * *",
            "weekdays": f"{clock} * * 1-5",
            "monthly": f"{clock} {self.day} * *",
            "hourly": "0 * * * *",
            "cron": self.cron,
            "never": "",
        }[self.frequency]

    def __str__(self) -> str:
        monthly = (
            _("On the last day of each month at {at}")
            if self.day == LAST_DAY
            else _("On day {day} of each month at {at}")
        )
        wording = {
            "weekly": _("Every {weekday} at {at}"),
            "daily": _("Every day at {at}"),
            "weekdays": _("Monday to Friday at {at}"),
            "monthly": monthly,
            "cron": _("By the cron expression {cron}"),
        }.get(self.frequency) or str(FREQUENCIES[self.frequency])
        return wording.format(at=f"{self.at:%H:%M}", weekday=WEEKDAYS[self.weekday], day=self.day, cron=self.cron)


def checked(cron: str, time_zone: str, now: datetime) -> str:
    """The expression in its usual spelling. An empty one means that there is no schedule."""
    if not zone_named(time_zone):
        raise Invalid(_("Give a time zone such as Asia/Shanghai or Europe/London."), field="time_zone")
    if not (parts := cron.upper().split()):
        return ""
    advice = _("A cron expression has a minute, an hour, a day of the month, a month and a day of the week.")
    if len(parts) != 5:
        raise Invalid(advice, field="cron")
    try:
        CronSim(cron := " ".join(parts), now)
        first = next(times_after(cron, time_zone, now), None)
    except (CronSimError, ValueError) as error:
        raise Invalid(f"{error}. {advice}", field="cron") from None
    if first is None:
        raise Invalid(_("That schedule never comes round."), field="cron")
    return cron


def times_after(cron: str, time_zone: str, moment: datetime) -> Iterator[datetime]:
    """A time that the clocks skip comes at the first minute after the gap, and one that they repeat comes once."""
    if not cron:
        return
    minute, hour, rest = cron.split(maxsplit=2)
    if hour != "*":
        # cronsim treats a change of the clocks in this way only if neither field begins with a star.
        minute, hour = minute.replace("*", "0-59"), hour.replace("*", "0-23")
    last = moment.astimezone(UTC)
    for local in CronSim(f"{minute} {hour} {rest}", moment.astimezone(ZoneInfo(time_zone))):
        if (found := local.astimezone(UTC)) > last:
            yield (last := found)
