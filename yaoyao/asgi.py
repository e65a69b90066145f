import os

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "yaoyao.settings")
http = get_asgi_application()

from yaoyao.events.consumers import EventConsumer  # noqa: E402  (needs the app registry)

socket = CookieMiddleware(URLRouter([path("ws/v1/events", EventConsumer.as_asgi())]))
application = ProtocolTypeRouter({"http": http, "websocket": socket})
