"""Prometheus metrics. They are read from the database, so any web process reports them for the whole server."""

from collections.abc import Iterator

from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from teams.goals.models import Goal, VerdictCount
from teams.models import MonthlyUsage, Turn
from teams.turns.actions import scheduler
from teams.turns.models import WAIT_BUCKETS, Scheduler
from yaoyao.core.limits import limits
from yaoyao.core.outages import ignore_outage
from yaoyao.jobs import workers

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Stored())
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _Stored(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _turns()
        yield from _goals()
        yield from _usage()
        with ignore_outage("A metric"):
            swept_at = workers.last_sweep() or 0
            yield GaugeMetricFamily("yaoyao_last_sweep_timestamp_seconds", "When a worker last swept.", swept_at)


def _turns() -> Iterator[Metric]:
    yield GaugeMetricFamily("yaoyao_turn_slots", "Turns that may run at once.", limits.max_running_turns)
    yield GaugeMetricFamily("yaoyao_turns_running", "Turns that hold a slot.", Turn.objects.in_slots().count())
    parked = Turn.objects.filter(state=Turn.State.PARKED).count()
    yield GaugeMetricFamily("yaoyao_turns_parked", "Turns that wait for a person.", parked)
    due = scheduler.due().aggregate(count=Count("id"), since=Min("ready_at"))
    yield GaugeMetricFamily("yaoyao_turns_queued", "Turns that wait for a slot.", due["count"])
    oldest = (timezone.now() - due["since"]).total_seconds() if due["since"] else 0
    yield GaugeMetricFamily("yaoyao_queue_oldest_seconds", "The age of the oldest of them.", oldest)
    claims = Scheduler.objects.first() or Scheduler()
    buckets = [(bound, claims.waits.get(bound, 0)) for bound in WAIT_BUCKETS]
    about = "From a turn's queueing to its first slot."
    yield HistogramMetricFamily("yaoyao_queue_wait_seconds", about, buckets, claims.seconds_waited)


def _goals() -> Iterator[Metric]:
    # A bundled runtime's own copy of a goal is in a workspace with no owner.
    theirs = Goal.objects.filter(status__in=Goal.OPEN, workspace__owner__isnull=False)
    counts = dict(theirs.values_list("status").annotate(Count("id")).order_by())
    goals = GaugeMetricFamily("yaoyao_goals_open", "Goals that have not ended.", labels=["status"])
    for status in sorted(Goal.OPEN):
        goals.add_metric([status], counts.get(status, 0))
    yield goals
    counts = dict(VerdictCount.objects.values_list("status").annotate(Sum("count")).order_by())
    verdicts = CounterMetricFamily("yaoyao_verdicts", "Endings of goals, and of each resumption.", labels=["status"])
    for status in sorted({*Goal.Status} - {*Goal.OPEN, Goal.Status.CANCELLING}):
        verdicts.add_metric([status], counts.get(status, 0))
    yield verdicts


def _usage() -> Iterator[Metric]:
    names = ("model_calls", "input_tokens", "output_tokens", "known_cost_usd")
    months = MonthlyUsage.objects.filter(workspace__owner__isnull=False)
    used = months.aggregate(**{f"all_{one}": Sum(one, default=0) for one in names})
    yield CounterMetricFamily("yaoyao_model_calls", "Model calls that were answered.", used["all_model_calls"])
    tokens = CounterMetricFamily("yaoyao_tokens", "Their tokens.", labels=["direction"])
    for direction in ("input", "output"):
        tokens.add_metric([direction], used[f"all_{direction}_tokens"])
    yield tokens
    yield CounterMetricFamily("yaoyao_cost_usd", "Their cost, where it is known.", float(used["all_known_cost_usd"]))
