from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import authenticate, login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.errors import NotFound
from yaoyao.core.throttling import count_request
from yaoyao.sso import actions
from yaoyao.sso.models import Provider, identity_of
from yaoyao.sso.provider import SignInFailed, answer_to, authorisation_url
from yaoyao.web.pages import page


@never_cache
def start(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return redirect(_url_for(request, {"next": wanted if is_ours else "/"}))


@require_POST
@page
def link(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = cast(User, request.user)
    # A link outlasts a change of password, so a borrowed browser must not be enough to make one.
    if identity_of(user) or not authenticate(
        request, username=user.username, password=request.POST.get("password", "")
    ):
        messages.error(request, _("That is not your current password."))
        return redirect("account")
    url = _url_for(request, {"linking": actor.user_id})
    # The Content-Security-Policy lets a form's redirect lead only to this server.
    response = render(request, "accounts/leaving.html", {"url": url})
    response["Refresh"] = f"0; url={url}"
    return response


@require_POST
@page
def unlink(request: HttpRequest, actor: Actor) -> HttpResponse:
    actions.unlink_identity(cast(User, request.user))
    return redirect("account")


@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    claims, state = answer_to(request)
    if "linking" in state:
        if request.user.pk != state["linking"]:
            raise SignInFailed
        actions.link_identity(cast(User, request.user), provider, claims)
        messages.success(request, _("You can now sign in with {name}.").format(name=provider.name))
        return redirect("account")
    user = actions.sign_in(provider, claims)
    login(request, user)
    return redirect(state["next"])


def _url_for(request: HttpRequest, state: dict[str, Any]) -> str:
    _provider()
    count_request(request, None)
    return authorisation_url(request, state)


def _provider() -> Provider:
    if provider := Provider.objects.first():
        return provider
    raise NotFound(_("This server has no single sign-on."))
