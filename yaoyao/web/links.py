"""Builds the absolute URLs that are given to clients."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest


def public(url: str) -> str:
    """The URL as a client outside any proxy must call it."""
    parts = urlsplit(url)
    return f"{settings.PUBLIC_URL}{parts.path}?{parts.query}" if settings.PUBLIC_URL else url


def public_link(request: HttpRequest, path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)
