import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "yaoyao.settings")
django.setup(set_prefix=False)

from yaoyao.events.consumers import EventConsumer  # noqa: E402  (these need the app registry)
from yaoyao.web.handler import Handler  # noqa: E402

socket = CookieMiddleware(URLRouter([path("ws/v1/events", EventConsumer.as_asgi())]))
application = ProtocolTypeRouter({"http": Handler(), "websocket": socket})
