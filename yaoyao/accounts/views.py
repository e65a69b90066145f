from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, user_logged_out
from django.contrib.auth.signals import user_logged_in
from django.contrib.auth.views import LoginView
from django.dispatch import receiver
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from yaoyao.accounts import emails, hooks
from yaoyao.accounts.actions import colleagues, users
from yaoyao.accounts.forms import (
    EmailForm,
    InvitationForm,
    NewPasswordForm,
    PasswordForm,
    PreferencesForm,
    SetupForm,
    TokenForm,
)
from yaoyao.accounts.models import Invitation, User, Workspace
from yaoyao.accounts.passwords import change_own_password
from yaoyao.core import mail
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.throttling import TooOften, count_request
from yaoyao.events import log
from yaoyao.sso.models import Provider, identity_of
from yaoyao.web.links import public_link
from yaoyao.web.pages import page, posted, refusals_on, secret_to_show, show_once
from yaoyao.web.request_context import enter


def setup(request: HttpRequest, token: str) -> HttpResponse:
    users.check_setup_token(token)
    form = SetupForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            _sign_in(request, users.create_first_admin(token, **form.cleaned_data))
            return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


class Login(LoginView):
    template_name = "accounts/login.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(needs_setup=not User.objects.exists(), **_ways_in(), **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().post(request, *args, **kwargs)
        except TooOften as refusal:
            form = self.get_form_class()(initial={"username": request.POST.get("username")})
            context = self.get_context_data(form=form, refusal=refusal)
            return self.render_to_response(context, status=refusal.status, headers=refusal.headers)


@receiver(user_logged_in)
def audit_sign_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    """Records a sign-in. The admin has its own sign-in page, and this signal is all that it shares with ours."""
    users.note_sign_in(user)


@receiver(user_logged_out)
def close_sockets(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        # Django sends this signal before it ends the session, which the sockets are about to look for.
        request.session.flush()
        log.recheck_access(user.pk)


@page
def account(request: HttpRequest, actor: Actor) -> HttpResponse:
    user, sent = cast(User, request.user), request.POST.get("form", "token") if posted(request) is not None else ""
    form = TokenForm(request.POST if sent == "token" else None)
    preferences = PreferencesForm(
        request.POST if sent == "preferences" else None, initial=model_to_dict(user, ["language", "time_zone"])
    )
    password = PasswordForm(request.POST if sent == "password" else None)
    if form.is_valid():
        return show_once(request, users.issue_token(user, **form.terms()), "#tokens")
    if preferences.is_valid():
        users.set_preferences(user, **preferences.changes)
        return redirect("account")
    if password.is_valid():
        with refusals_on(password):
            change_own_password(request, user, **password.cleaned_data)
            messages.success(request, _("Your password is changed, and your other browsers are signed out."))
            return redirect("account")
    context = {"form": form, "preferences": preferences, "password": password, "secret": secret_to_show(request)}
    context |= {**_ways_in(), "has_a_password": emails.has_a_password(user), "identity": identity_of(user)}
    return render(request, "accounts/account.html", {**context, "tokens": user.tokens.order_by("-created_at")})


def forgot_password(request: HttpRequest) -> HttpResponse:
    mail.expect_set_up()
    if (form := EmailForm(posted(request))).is_valid():
        emails.ask_for_reset(request, form.cleaned_data["email"])
    return render(request, "accounts/forgot_password.html", {"form": form, "is_sent": form.is_valid()})


@never_cache
def reset_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user, form = emails.user_to_reset(user_id, token), NewPasswordForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            users.change_password(user, form.cleaned_data["new_password"])
            messages.success(request, _("Your password is changed. Sign in with it."))
            return redirect("login")
    return render(request, "accounts/reset_password.html", {"form": form, "name": user.username})


@require_POST
@page
def revoke_token(request: HttpRequest, actor: Actor, token_id: UUID) -> HttpResponse:
    users.revoke_token(cast(User, request.user), token_id)
    return redirect("account")


@page
def people(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = InvitationForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            _invitation, secret = colleagues.invite(actor, **form.cleaned_data)
            return show_once(request, public_link(request, reverse("join", args=[secret])))
    part = request.GET.get("part")
    context = {
        "form": form,
        "link": None if part else secret_to_show(request),
        "people": User.objects.filter(workspaces=actor.workspace_id).order_by("username"),
        "invitations": Invitation.objects.visible_to(actor).order_by("-created_at"),
        "is_local": not settings.PUBLIC_URL and request.get_host().startswith(("127.", "localhost", "[::1]")),
    }
    return render(request, f"accounts/{part if part in {'members', 'invitations'} else 'people'}.html", context)


@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation, user = colleagues.invitation_with(secret), request.user
    form = SetupForm(posted(request))
    if isinstance(user, User):
        if request.method == "POST" or invitation.workspace.people.filter(pk=user.pk).exists():
            return enter(redirect("home"), colleagues.join(user, secret).id)
    elif form.is_valid():
        count_request(request, None)
        with refusals_on(form):
            user, workspace = colleagues.join_as_new_user(secret, **form.cleaned_data)
            _sign_in(request, user)
            return enter(redirect("home"), workspace.id)
    return render(request, "accounts/join.html", {"invitation": invitation, "form": form, **_ways_in()})


@page
def open_workspace(request: HttpRequest, actor: Actor, workspace_id: UUID) -> HttpResponse:
    return enter(redirect("home"), find(Workspace.objects.filter(people=actor.user_id), workspace_id).id)


def _ways_in() -> dict[str, Any]:
    has_passwords = hooks.may_use_a_password(None)
    return {"sso": Provider.objects.first(), "has_passwords": has_passwords, "sends_email": bool(settings.EMAIL_URL)}


def _sign_in(request: HttpRequest, user: User) -> None:
    login(request, user)
