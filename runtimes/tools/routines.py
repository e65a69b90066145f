"""Proposing a routine."""

from dataclasses import replace
from typing import Annotated

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from runtimes.tools.base import Call, Text, Title, Tool
from teams.goals.actions.state import PersonMustAsk
from teams.models import Turn
from teams.routines import actions, schedules
from yaoyao.accounts import access
from yaoyao.accounts.models import User
from yaoyao.events.receipts import Result


class ProposeRoutine(Tool):
    """Ask the person to approve a request that this team delivers on a schedule. Only if they want work repeated."""

    tool_name = "propose_routine"

    name: Title
    request: Annotated[Text, Field(description="What each run delivers, complete in itself, without the schedule")]
    cron: Annotated[str, Field(min_length=1, max_length=200, description="Five fields, in the person's time zone")]

    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if not turn.is_person_started or turn.assignment_id or turn.workspace.owner_id is None:
            raise PersonMustAsk

    def run(self, call: Call) -> Result:
        time_zone = call.turn.topic.time_zone
        cron = schedules.checked(self.cron, time_zone, timezone.now())
        shown = {"name": self.name, "request": self.request, "schedule": f"{schedules.Schedule.of(cron)} ({time_zone})"}
        approval = call.expect_approval(
            self.tool_name, shown, _("May I set up this routine? It will run in your name.")
        )

        def effect(turn: Turn) -> Result:
            # It belongs to whoever approved it, so it never has more rights than they do.
            approver = User.objects.get(username=approval.answered_by)
            owner = replace(access.person(approver, turn.workspace_id), time_zone=time_zone)
            routine = actions.create_routine(
                owner, name=self.name, team=turn.topic.team_id, request=self.request, cron=cron
            )
            return {"link": routine.get_absolute_url(), "firstRun": f"{routine.next_times()[0]:%A %Y-%m-%d %H:%M}"}

        return call.commit(effect)
