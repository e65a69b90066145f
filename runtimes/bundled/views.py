"""The runtime's side of the protocol. It answers no one but the Manager."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from artifacts.downloads import download
from artifacts.models import Artifact
from runtimes.bundled import actions, inputs
from runtimes.bundled.models import HostedRun, pairing_of
from runtimes.protocol.base import parse
from runtimes.protocol.plans import Answer, Create
from runtimes.protocol.wire import MAX_BODY_BYTES
from yaoyao.core.db import find
from yaoyao.core.errors import Invalid, Refusal

EVENTS_PER_ANSWER = 200

View = Callable[..., HttpResponseBase]


class NotTheManager(Refusal):
    status = 401
    code = "not_the_manager"
    message = gettext_lazy("The API key is wrong. A runtime answers only its Manager.")


def _expect_the_manager(request: HttpRequest, kind: str, **ids: Any) -> None:
    if not pairing_of(kind).admits(request.headers.get("Authorization", "")):
        raise NotTheManager


def for_the_manager(method: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, kind: str, **ids: Any) -> HttpResponseBase:
            _expect_the_manager(request, kind)
            subject = find(HostedRun.objects.filter(kind=kind), ids.pop("run_id")) if ids else kind
            return view(request, subject, **ids)

        vars(guarded).update(max_body_bytes=MAX_BODY_BYTES, authenticate=_expect_the_manager)
        return csrf_exempt(require_http_methods([method])(guarded))

    return decorate


@for_the_manager("POST")
def create(request: HttpRequest, kind: str) -> JsonResponse:
    run = actions.accept_plan(kind, Create.read(_body(request)))
    return JsonResponse({"runtime_deployment_id": run.id}, status=201)


@for_the_manager("GET")
def standing(request: HttpRequest, run: HostedRun) -> JsonResponse:
    after = request.GET.get("after", "0")
    if not (after.isdecimal() and len(after) < 10):
        raise Invalid(_("`after` must be a sequence number."))
    later = run.outbox.filter(sequence__gt=int(after))[:EVENTS_PER_ANSWER]
    return JsonResponse({"runtime_status": run.runtime_status, "events": [event.as_json() for event in later]})


@for_the_manager("POST")
def stop(request: HttpRequest, run: HostedRun) -> JsonResponse:
    return JsonResponse({"runtime_status": actions.stop_run(run.id).runtime_status})


@for_the_manager("POST")
def answer(request: HttpRequest, run: HostedRun, approval_id: UUID) -> JsonResponse:
    given = Answer.read(_body(request))
    run = actions.answer_request(run.id, approval_id, given, inputs.fetch(run, given.inputs))
    return JsonResponse({"runtime_status": run.runtime_status})


@for_the_manager("GET")
def content(request: HttpRequest, run: HostedRun, artifact_id: UUID) -> HttpResponseBase:
    file = find(Artifact.objects.filter(tree__workspace=run.workspace_id, deleted=False), artifact_id)
    return download(request, file)


def _body(request: HttpRequest) -> Any:
    return parse(request.read(MAX_BODY_BYTES))
