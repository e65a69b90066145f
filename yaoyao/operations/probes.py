"""/healthz, /readyz and /metrics."""

from collections.abc import Callable

from django.conf import settings
from django.core.cache import cache
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare

from artifacts import storage
from yaoyao.accounts.access import token_reader
from yaoyao.core.outages import StorageUnavailable, ignore_outage
from yaoyao.process import shutdown
from yaoyao.web.authentication import bearer


class ProbeMiddleware:
    """Answers the probes. This middleware comes first, because a probe may use any host name and plain HTTP."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return _PROBES.get(request.path, self.get_response)(request)


def alive(request: HttpRequest) -> HttpResponse:
    """The liveness probe. It checks no service, because restarting this process would not bring a service back."""
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    services = {"database": ask_database, "files": storage.expect_usable}
    services |= {"redis": ask_redis} if settings.SCALED_OUT else {}
    found = dict.fromkeys(services, "away")
    for name, ask in services.items():
        with ignore_outage("Readiness"):
            try:
                ask()
                found[name] = "ok"
            except StorageUnavailable as error:
                found["cause"] = str(error)
    status = "stopping" if shutdown.closing.is_set() else "unavailable" if "away" in found.values() else "ok"
    return JsonResponse({"status": status, **found}, status=200 if status == "ok" else 503)


def metrics(request: HttpRequest) -> HttpResponse:
    from yaoyao.operations.metrics import CONTENT_TYPE, exposition

    token = bearer(request.headers.get("Authorization", ""))
    if token and (constant_time_compare(token, settings.METRICS_TOKEN) or _is_an_admins(token)):
        return HttpResponse(exposition(), content_type=CONTENT_TYPE)
    message = "Send YAOYAO_METRICS_TOKEN, or an admin's API token, as a bearer token."
    refusal = {"code": "not_authenticated", "message": message, "details": {}}
    return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})


def ask_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def ask_redis() -> None:
    cache.get("probe")


def _is_an_admins(token: str) -> bool:
    user = token_reader(token)
    return bool(user and user.is_staff)


_PROBES = {"/healthz": alive, "/readyz": ready, "/metrics": metrics}
