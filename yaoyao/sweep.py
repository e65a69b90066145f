"""The sweep makes lost tasks and dead workers harmless."""

from django.apps import apps

from artifacts.indexing import awaiting_index
from teams.goals.actions.judging import awaiting_inspection
from teams.goals.models import Goal
from teams.turns.actions import scheduler
from teams.turns.actions.endings import expire_leases
from yaoyao.core.errands import Errand
from yaoyao.process.event_loop import send_task


def sweep(*, sole_worker_restarted: bool = False) -> None:
    expire_leases(everything=sole_worker_restarted)
    scheduler.wake_workers()
    if sole_worker_restarted:
        Goal.objects.filter(inspection_due=True).update(inspection_lease=None)
    for goal_id in awaiting_inspection().values_list("id", flat=True):
        send_task("goals.judge", str(goal_id))
    if awaiting_index().exists():
        send_task("artifacts.index")
    for model in apps.get_models():
        if issubclass(model, Errand):
            model.sweep(sole_worker_restarted=sole_worker_restarted)
