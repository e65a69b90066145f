import json
import zlib
from decimal import Decimal

from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from yaoyao.core import markdown, text

HUES = 8

register = template.Library()
register.filter("markdown", markdown.render)


@register.filter
def utf8_length(words: str) -> int:
    return len(words.encode())


@register.filter
def dollars(amount: Decimal | None) -> str:
    return _("unknown") if amount is None else text.dollars(amount)


@register.filter
def spelled_out(value: object) -> str:
    """An argument or a result, with nothing hidden."""
    return text.visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


@register.filter
def pairs(mapping: object) -> list[tuple[str, object]]:
    """A template's own `.items` would find a key of that name first."""
    return list(mapping.items()) if isinstance(mapping, dict) else [("", mapping)]


@register.filter
def without_prefix(reason: str, heading: str) -> str:
    """For a reason that stands under a heading which it would repeat."""
    return reason.removeprefix(f"{heading}: ")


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
