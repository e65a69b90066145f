import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.errors import Invalid, NotFound, Refusal, ServiceUnavailable
from yaoyao.core.limits import limits
from yaoyao.core.outages import StorageUnavailable, is_outage


class ServerError(Refusal):
    status = 500
    code = "server_error"
    message = gettext_lazy("The server hit an internal error. Its log has the details.")


class RefusalMiddleware(MiddlewareMixin):
    """Turns a refusal that a view raises into an error response."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return show(request, exception) if isinstance(exception, Refusal) else None


def is_for_programs(request: HttpRequest) -> bool:
    return bool(settings.SERVED_RUNTIME) or request.path.startswith(("/api/", "/runtimes/"))


def show(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_for_programs(request):
        return JsonResponse(refusal.as_json(), status=refusal.status, headers=refusal.headers)
    context = {"refusal": refusal}
    return HttpResponse(
        render_to_string("refused.html", context, request), status=refusal.status, headers=refusal.headers
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return show(request, limits.exceeded("max_requirements_bytes", _("Too many bytes of text in the form")))
    unknown_host = _("This server does not answer under this name. Set YAOYAO_PUBLIC_URL to the address in use.")
    return show(request, Invalid(unknown_host if isinstance(exception, DisallowedHost) else None))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, NotFound())


def server_error(request: HttpRequest) -> HttpResponse:
    """Renders a server error. Django calls this while it handles the exception of a view or a middleware."""
    error = sys.exception()
    failure = (
        ServiceUnavailable(str(error) if isinstance(error, StorageUnavailable) else None)
        if is_outage(error)
        else ServerError()
    )
    if is_for_programs(request):
        return show(request, failure)
    # The page is rendered without the request, so that it makes no database queries.
    page = render_to_string("failed.html", {"failure": failure, "reloads": request.method == "GET"})
    return HttpResponse(page, status=failure.status, headers=failure.headers)
