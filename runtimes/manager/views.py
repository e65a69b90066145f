"""What runtimes call, and the diagnostics page for staff."""

import json
from functools import lru_cache
from uuid import UUID

from django.core import signing
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from artifacts.downloads import download
from artifacts.models import Artifact
from runtimes.manager.actions import intake
from runtimes.manager.models import Deployment, Run
from runtimes.manager.planning import INPUT_SALT
from runtimes.protocol import pairing
from runtimes.protocol.base import KINDS, parse
from runtimes.protocol.events import Event
from teams.models import Turn
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id, find
from yaoyao.core.errors import NotFound, Refusal
from yaoyao.core.limits import limits
from yaoyao.web.pages import page

CALLBACKS_PER_PAGE = 200


class BadSignature(Refusal):
    status = 401
    code = "bad_signature"


@csrf_exempt
@require_POST
def callback(request: HttpRequest) -> JsonResponse:
    """Verify a runtime's callback and store it. It is applied later."""
    raw = request.read(limits.max_body_bytes)
    problems = {kind: pairing.in_use(kind).signature_problem(raw, request.headers) for kind in KINDS}
    if all(problems.values()):
        raise BadSignature(_("The signature was refused: {why}.").format(why=problems["swarm"]))

    body = parse(raw)
    event = Event.read(body)
    signers = [kind for kind, problem in problems.items() if not problem]
    deployment_id = as_id(event.deployment_id)
    if not (deployment_id and _runtime_of(deployment_id, event.runtime_deployment_id) in signers):
        raise NotFound(_("This runtime has no such deployment, or it has no such run."))
    intake.receive(deployment_id, event, body)
    return JsonResponse({"status": "stored"})


def _runtime_of(deployment_id: UUID, run_id: str) -> str | None:
    try:
        return _runtime_of_known_run(deployment_id, run_id)
    except Run.DoesNotExist:
        # The callback may have arrived before the response to the create call.
        unnamed = Run.objects.filter(
            deployment=deployment_id, runtime_deployment_id__in=["", run_id], may_have_begun=True
        )
        return unnamed.values_list("deployment__runtime_kind", flat=True).first()


@lru_cache(maxsize=1024)
def _runtime_of_known_run(deployment_id: UUID, run_id: str) -> str:
    """The kind of runtime that a run is on.

    Cached, since it never changes and the query costs as much as a callback.
    """
    kinds = Run.objects.values_list("deployment__runtime_kind", flat=True)
    return kinds.get(deployment=deployment_id, runtime_deployment_id=run_id)


@require_GET
def run_input(request: HttpRequest, token: str) -> HttpResponseBase:
    try:
        run_id, file_id = signing.Signer(salt=INPUT_SALT).unsign(token).split("-")
    except signing.BadSignature:
        raise NotFound from None
    find(Run.objects.filter(turn__state=Turn.State.RUNNING), run_id)
    file = find(Artifact.objects.all(), file_id)
    return download(request, file)


@page
def diagnostics(request: HttpRequest, actor: Actor, deployment_id: UUID) -> HttpResponse:
    if not actor.is_staff:
        raise NotFound
    deployment = find(Deployment.objects.open_to_diagnosis(actor.user_id), deployment_id)
    callbacks = Paginator(deployment.callbacks.order_by("id"), CALLBACKS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "deployment": deployment,
        "pairing": pairing.in_use(deployment.runtime_kind),
        "runs": [(run, _pretty(run.plan)) for run in deployment.runs.select_related("turn").reverse()],
        "callbacks": [(one, _pretty(one.body)) for one in callbacks],
        "page": callbacks,
    }
    return render(request, "deployments/diagnostics.html", context)


def _pretty(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)
