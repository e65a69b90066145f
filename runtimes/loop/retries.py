"""Whether a failed model call is tried again, and after how long."""

from runtimes.backends.base import BackendError, InDoubt, Misconfigured, QuotaSpent, RateLimited, Unavailable
from teams.models import Turn
from teams.turns.actions.endings import Ending, Failed, Paused, RanOut
from teams.usage.budgets import Allowance
from yaoyao.core.limits import limits

MAX_BACKOFF_SECONDS = 60
MAX_PAUSE_SECONDS = 3600
"""If a provider asks for a longer wait than this, the turn ends instead."""


def ending_for(error: BackendError, turn: Turn) -> Ending:
    is_limited = isinstance(error, RateLimited)
    if isinstance(error, Unavailable):
        pause = error.retry_after or min(2**turn.retries, MAX_BACKOFF_SECONDS)
        allowed = limits.max_rate_limit_waits if is_limited else limits.max_model_retries
        if turn.retries < allowed and pause <= MAX_PAUSE_SECONDS:
            return Paused(pause, is_retry=True)
    if is_limited or isinstance(error, QuotaSpent):
        return RanOut(Allowance.QUOTA, error.reason)
    is_uncertain = isinstance(error, InDoubt)
    return Failed(error.reason, not (is_uncertain or isinstance(error, Misconfigured)), is_uncertain)
