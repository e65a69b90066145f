"""Requests to URLs that users gave. They obey the guard on private hosts, and never hold up other work."""

import asyncio
import threading
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from yaoyao.core import private_hosts
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.mail import NotSent
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat

SENDERS_OF_A_KIND = 3
MAX_SENDERS = 2 * SENDERS_OF_A_KIND
"""Notifications and webhooks each have their own, so that neither can hold up the other."""
RETRY_SECONDS = (5, 30, 120, 600, 3600, 4 * 3600, 12 * 3600)


class Gone(NotSent):
    """The receiver says that it will never take a message again."""


def sender(work: jobs.Work) -> jobs.Work:
    """Decorates a job that waits for a receiver. Only a few run at once, so that other jobs always find a thread."""
    places = threading.BoundedSemaphore(SENDERS_OF_A_KIND)

    @wraps(work)
    def if_there_is_room(job: Job) -> datetime | None:
        if not places.acquire(blocking=False):
            return jobs.after(jobs.SWEEP_SECONDS + 1)
        try:
            return work(job)
        finally:
            places.release()

    return if_there_is_room


def release_database() -> None:
    """Call this before waiting for a receiver, so that one that hangs keeps no pooled connection."""
    if not connection.in_atomic_block:
        connection.close()


def next_try(failures: int) -> datetime:
    return jobs.after(RETRY_SECONDS[min(failures, len(RETRY_SECONDS)) - 1])


def expect_allowed(url: str, field: str) -> None:
    """Refuses a URL that could not be used. Its host is checked again at each request."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in {"http", "https"} or not parts.hostname or parts.username or parts.port == 0:
            raise ValueError
        heartbeat.wait_for(asyncio.wait_for(_address_of(url, parts.hostname), limits.send_seconds))
    except private_hosts.NotPublic:
        raise Invalid(private_hosts.NOT_FOR_NOTIFICATIONS, field=field) from None
    except ValueError:
        raise Invalid(_("Give an http or https URL, with no username in it."), field=field) from None
    except OSError:
        raise Invalid(_("No host of that name was found."), field=field) from None


def post(url: str, body: bytes, headers: dict[str, str], is_gone: Callable[[int], bool]) -> None:
    """Follows no redirect, and never reads the answer's body."""
    import httpx2  # It is slow to load.

    async def request() -> int:
        target = httpx2.URL(url)
        host = target.raw_host.decode()
        pinned = target.copy_with(host=await _address_of(url, host))
        sent = {**headers, "Host": target.netloc.decode(), "User-Agent": "Yaoyao"}
        async with (
            httpx2.AsyncClient(timeout=None, verify=private_hosts.certificates()) as client,
            client.stream("POST", pinned, content=body, headers=sent, extensions={"sni_hostname": host}) as answer,
        ):
            return answer.status_code

    release_database()
    private_hosts.certificates()  # Loading them would block the event loop.
    try:
        status = heartbeat.wait_for(asyncio.wait_for(request(), limits.send_seconds))
    except private_hosts.NotPublic:
        raise NotSent(private_hosts.NOT_FOR_NOTIFICATIONS) from None
    except TimeoutError:
        raise NotSent(_("The receiver did not answer within {n} seconds.").format(n=limits.send_seconds)) from None
    except (ValueError, OSError, httpx2.InvalidURL, httpx2.HTTPError) as error:
        # The error's own text may hold the URL, which is a secret.
        raise NotSent(_("The receiver cannot be reached ({why}).").format(why=type(error).__name__)) from None
    if not 200 <= status < 300:
        raise (Gone if is_gone(status) else NotSent)(_("The receiver answered with HTTP {n}.").format(n=status))


async def _address_of(url: str, host: str) -> str:
    return await private_hosts.resolve(host, may_be_private=private_hosts.is_listed(url, settings.NOTIFY_PRIVATE_HOSTS))
