"""Bare Channels: Django's default middleware, a view that stores a message and sends it to a group, and a consumer."""

import json
import sys

import django
from asgiref.sync import async_to_sync
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import get_channel_layer
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def post(request: HttpRequest) -> JsonResponse:
    data = json.loads(request.body)
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO message VALUES (%s)", [data["text"]])
    async_to_sync(get_channel_layer().group_send)("chat", {"type": "said", "data": data})
    return JsonResponse(data, status=201)


class Chat(AsyncWebsocketConsumer):
    groups = ["chat"]

    async def said(self, message: dict) -> None:
        await self.send(json.dumps({"type": "message.created", "data": message["data"]}))


urlpatterns = [path("messages", post)]

if __name__ == "__main__":
    from daphne.server import Server

    options = {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"}
    settings.configure(
        SECRET_KEY="bare",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "bare.sqlite3", "OPTIONS": options}},
        CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
    )
    django.setup()
    connection.cursor().execute("CREATE TABLE message (text TEXT)")
    routes = {"http": get_asgi_application(), "websocket": URLRouter([path("ws/v1/events", Chat.as_asgi())])}
    Server(ProtocolTypeRouter(routes), [f"tcp:port={sys.argv[1]}:interface=127.0.0.1"]).run()
