"""The sweep makes lost tasks and dead workers harmless."""

from artifacts.indexing import awaiting_index
from teams.turns.actions import scheduler
from teams.turns.actions.endings import expire_leases
from yaoyao.jobs import jobs


def sweep(*, sole_worker_restarted: bool = False) -> None:
    expire_leases(everything=sole_worker_restarted)
    scheduler.wake_workers()
    if awaiting_index().exists():
        jobs.mark_due("index")
    jobs.sweep(sole_worker_restarted=sole_worker_restarted)
