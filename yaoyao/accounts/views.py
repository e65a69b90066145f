from typing import Any, cast
from uuid import UUID

from django.contrib.auth import login, user_logged_out
from django.contrib.auth.views import LoginView
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from yaoyao.accounts import actions
from yaoyao.accounts.forms import SetupForm, TokenForm
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.events import log
from yaoyao.web.pages import page, posted, refusals_on


def setup(request: HttpRequest, token: str) -> HttpResponse:
    actions.check_setup_token(token)
    form = SetupForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            login(request, actions.create_first_admin(token, **form.cleaned_data))
            return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


class Login(LoginView):
    template_name = "accounts/login.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(needs_setup=not User.objects.exists(), **kwargs)


@receiver(user_logged_out)
def close_sockets(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        # Django sends this signal before it ends the session, which the sockets are about to look for.
        request.session.flush()
        log.recheck_access(user.pk)


@page
def account(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = cast(User, request.user)
    form, secret = TokenForm(posted(request)), None
    if form.is_valid():
        form, secret = TokenForm(), actions.issue_token(user, form.cleaned_data["name"])
    context = {"form": form, "secret": secret, "tokens": user.tokens.order_by("-created_at")}
    return render(request, "accounts/account.html", context)


@require_POST
@page
def revoke_token(request: HttpRequest, actor: Actor, token_id: UUID) -> HttpResponse:
    actions.revoke_token(cast(User, request.user), token_id)
    return redirect("account")
