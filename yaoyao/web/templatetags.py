import zlib

from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

from yaoyao.core import markdown

HUES = 8

register = template.Library()
register.filter("markdown", markdown.render)


@register.filter
def utf8_length(text: str) -> int:
    return len(text.encode())


@register.filter
def without_prefix(text: str, heading: str) -> str:
    """For a reason that stands under a heading which it would repeat."""
    return text.removeprefix(f"{heading}: ")


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}icons.svg#{}"/></svg>', settings.STATIC_URL, name
    )


@register.simple_tag
def avatar(name: str) -> SafeString:
    hue = zlib.crc32(name.encode()) % HUES
    return format_html('<span class="avatar hue-{}" aria-hidden="true">{}</span>', hue, name[:1].upper())


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)
