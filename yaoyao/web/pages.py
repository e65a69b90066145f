from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, Concatenate, cast

from django.contrib.auth.decorators import login_required
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.crypto import seal, unseal
from yaoyao.core.errors import NotFound, Refusal
from yaoyao.core.throttling import TooOften
from yaoyao.web.request_context import actor_of, enter

ACTOR = "yaoyao.actor"
"""Where a page's context processors find its actor, in `request.META`."""


def page(view: Callable[Concatenate[HttpRequest, Actor, ...], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Decorates a view that requires a signed-in user, who is passed to the view as an actor."""

    @never_cache
    @login_required
    @wraps(view)
    def with_actor(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        def show(actor: Actor) -> HttpResponseBase:
            request.META[ACTOR] = actor
            return view(request, actor, **kwargs)

        user, here = cast(User, request.user), actor_of(request)
        try:
            return show(here)
        except NotFound:
            if request.method != "GET" or "X-Workspace" in request.headers:
                raise
            # A link may point into another of the user's workspaces.
            for workspace in user.workspaces.exclude(id=here.workspace_id):
                with suppress(NotFound):
                    return enter(show(person(user, workspace.id)), workspace.id)
            raise

    return with_actor


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: BaseForm, **stand_ins: str) -> Iterator[None]:
    """Shows an action's refusal on the form, beside the field that it names.

    `stand_ins` maps that name to another field.
    """
    try:
        yield
    except TooOften:
        raise
    except Refusal as refusal:
        add_refusal(form, refusal, **stand_ins)


def add_refusal(form: BaseForm, refusal: Refusal, **stand_ins: str) -> None:
    field = refusal.details.get("field", "")
    field = stand_ins.get(field, field)
    form.add_error(field if field in form.fields else None, str(refusal.message))


def show_once(request: HttpRequest, secret: str, fragment: str = "") -> HttpResponse:
    """Redirects to a page that shows the secret once, so that reloading the page does not create a second secret."""
    request.session[f"secret {request.path}"] = seal(secret)
    return redirect(request.path + fragment)


def secret_to_show(request: HttpRequest) -> str:
    return unseal(request.session.pop(f"secret {request.path}", ""))
