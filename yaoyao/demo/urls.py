"""The demo's one extra route: a secret link that signs the guest in and starts the job."""

import secrets

from django.contrib.auth import login
from django.core.files.base import ContentFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import translation

from artifacts.storage import store
from teams.chat.actions.teams import create_starter_team
from teams.chat.actions.uploads import upload_file
from teams.goals.actions.start import deliver
from teams.goals.models import Goal
from yaoyao import urls
from yaoyao.accounts.access import person
from yaoyao.accounts.actions.users import create_user
from yaoyao.accounts.models import User
from yaoyao.agents.actions.profiles import save_default_profile
from yaoyao.demo.script import REQUEST, sales

ENTRANCE = f"demo/{secrets.token_urlsafe(16)}"
GUEST = "guest"


def furnish(model_url: str) -> str:
    """Creates the guest and the scripted profile, and returns the path of the sign-in link."""
    save_default_profile({"model": "scripted-demo", "base_url": model_url})
    create_user(GUEST, None, is_admin=True)
    return f"/{ENTRANCE}"


def enter(request: HttpRequest) -> HttpResponse:
    guest = User.objects.get(username=GUEST)
    login(request, guest)
    # The script knows its team, and the server's notices, only in English.
    with translation.override("en"):
        team = create_starter_team(person(guest))
        if team.default_topic_id and not Goal.objects.exists():
            table = upload_file(person(guest), team.default_topic_id, "sales.csv", store(ContentFile(sales())))
            deliver(person(guest), team.default_topic_id, request=REQUEST, attachments=[table.id])
    return redirect("team", team.id)


urlpatterns = [path(ENTRANCE, enter), *urls.urlpatterns]
handler400, handler404, handler500 = urls.handler400, urls.handler404, urls.handler500
