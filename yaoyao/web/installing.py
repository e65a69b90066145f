"""The views that let a browser install the site as an app."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.utils.translation import get_language
from django.utils.translation import gettext as _


def manifest(request: HttpRequest) -> JsonResponse:
    icons = [
        {"src": static(f"app-{size}.png"), "sizes": f"{size}x{size}", "type": "image/png", "purpose": purpose}
        for size in (192, 512)
        for purpose in ("any", "maskable")
    ]
    described = {
        "id": "/",
        "name": "Yaoyao",
        "description": _("A group chat where AI agents deliver work, and the server checks it."),
        "lang": get_language(),
        "start_url": "/",
        "display": "standalone",
        "background_color": "#ffffff",
        "theme_color": "#0d7264",
        "icons": icons,
        "shortcuts": [{"name": _("Needs you"), "url": "/inbox"}],
    }
    return JsonResponse(described, content_type="application/manifest+json")


def service_worker(request: HttpRequest) -> HttpResponse:
    """Serves the service worker. Its scope is limited to paths below its own URL, so it cannot be a static file."""
    return HttpResponse(
        f'importScripts("{static("js/worker.js")}");', "text/javascript", headers={"Cache-Control": "no-cache"}
    )


def offline(request: HttpRequest) -> HttpResponse:
    return render(request, "offline.html")
