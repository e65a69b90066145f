"""django-allauth speaks OpenID Connect with the provider. Accounts and their links stay ours, in `actions`."""

import logging
from typing import Any

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.core.crypto import unseal
from yaoyao.core.errors import Forbidden, Refusal
from yaoyao.core.mail import link_to
from yaoyao.sso.actions import Claims
from yaoyao.sso.models import Provider
from yaoyao.sso.serializers import CALLBACK_PATH

logger = logging.getLogger(__name__)

PROVIDER_ID = "sso"


class SignInFailed(Forbidden):
    code = "sso_failed"
    message = gettext_lazy("The sign-in was cancelled, took too long, or was refused by the provider. Try again.")


class Answered(Exception):
    """Ends allauth's work once it has the provider's answer, before it would make an account of its own."""

    def __init__(self, login: SocialLogin) -> None:
        self.login = login


class Adapter(DefaultSocialAccountAdapter):
    def list_apps(self, request: HttpRequest, provider: str | None = None, client_id: str | None = None) -> list[Any]:
        return [
            SocialApp(
                provider="openid_connect",
                provider_id=PROVIDER_ID,
                name=one.name,
                client_id=one.client_id,
                secret=unseal(one.sealed_secret),
                settings={"server_url": one.issuer, "oauth_pkce_enabled": True},
            )
            for one in Provider.objects.all()
        ]

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        raise Answered(sociallogin)

    def on_authentication_error(self, request: HttpRequest, provider: Any, **details: Any) -> None:
        logger.warning("A single sign-on failed: %r", details.get("exception") or details.get("error"))
        raise SignInFailed


class _Client(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return link_to(CALLBACK_PATH)


def authorisation_url(request: HttpRequest, state: dict[str, Any]) -> str:
    """Where the browser signs in. `state` is kept in the session, and comes back from `answer_to`."""
    provider = _Client(request, PROVIDER_ID).get_provider()
    provider.oauth2_adapter_class = _Client
    try:
        return str(provider.redirect(request, "login", data=state).url)
    except (OSError, KeyError, ValueError) as error:
        logger.warning("The identity provider gave no configuration: %r", error)
        raise Refusal(_("{name} cannot be reached. Try again, or tell an admin.").format(name=provider.name)) from None


def answer_to(request: HttpRequest) -> tuple[Claims, dict[str, Any]]:
    try:
        OAuth2CallbackView.adapter_view(_Client(request, PROVIDER_ID))(request)
    except Answered as answered:
        data = answered.login.account.extra_data
        token, profile = data.get("id_token") or {}, data.get("userinfo") or {}
        # OpenID Connect Core 5.3.2: the profile counts only if it has the ID token's subject.
        if token.get("sub") and profile.get("sub") == token["sub"]:
            return _claims(profile if profile.get("email") else {**profile, **token}), answered.login.state["data"]
    except (OSError, KeyError, ValueError) as error:
        logger.warning("The identity provider's answer was not usable: %r", error)
    raise SignInFailed


def _claims(said: dict[str, Any]) -> Claims:
    verified = said.get("email_verified")
    return Claims(
        subject=str(said["sub"]),
        email=str(said.get("email") or "")[:254],
        is_verified=None if verified is None else str(verified).lower() == "true",
        username=str(said.get("preferred_username") or ""),
    )
