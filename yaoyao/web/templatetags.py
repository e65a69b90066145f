import json
import re
import zlib
from datetime import datetime
from decimal import Decimal

from django import template
from django.conf import settings
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from yaoyao.core import markdown, text
from yaoyao.core.punctuation import headed
from yaoyao.core.retranslation import retranslated

HUES = 8
_EYES = (
    "M11.5 12v3M20.5 12v3",
    "M9 14.5q2.5-4 5 0M18 14.5q2.5-4 5 0",
    "M11.5 12v3M18.5 13.5h4",
    "M13.5 13.5a2.5 2.5 0 1 0 0 .1M23.5 13.5a2.5 2.5 0 1 0 0 .1M14 13.5h4",
    "M11 13.5h1M20 13.5h1M9.5 9.5h4M18.5 9.5h4",
)
_MOUTHS = ("M11 20q5 5 10 0", "M13 21.5h6", "M12 20h8q0 4-4 4t-4-4", "M13 22q4 1.5 7-1.5")

register = template.Library()
register.filter("markdown", markdown.render)


register.filter(markdown.unmarked)
register.filter(retranslated)


@register.filter
def utf8_length(words: str) -> int:
    return len(words.encode())


@register.filter
def dollars(amount: Decimal | None) -> str:
    return _("unknown") if amount is None else text.dollars(amount)


@register.filter
def spelled_out(value: object) -> str:
    """Formats an argument or a result, with its invisible characters escaped."""
    return text.visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


@register.filter
def pairs(mapping: object) -> list[tuple[str, object]]:
    """Returns a mapping's items. In a template, `.items` would first find a key named "items"."""
    return list(mapping.items()) if isinstance(mapping, dict) else [("", mapping)]


@register.filter
def without_prefix(reason: str, heading: str) -> str:
    """Removes the heading from the start of a reason that is shown under that heading."""
    return reason.removeprefix(headed(heading, ""))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}icons.svg#{}"/></svg>', settings.STATIC_URL, name
    )


@register.simple_tag
def avatar(name: str, kind: str = "agent") -> SafeString:
    """Draws an avatar.

    An agent gets a face derived from its name. A person gets a circle and a team a square, each with an initial.
    """
    seed = zlib.crc32(name.encode(errors="replace"))
    eyes, mouth = _EYES[seed // HUES % len(_EYES)], _MOUTHS[seed // HUES // len(_EYES) % len(_MOUTHS)]
    face = format_html('<svg viewBox="0 0 32 32"><path d="{}"/><path d="{}"/></svg>', eyes, mouth)
    inside = face if kind == "agent" else name[:1].upper()
    return format_html('<span class="avatar of-{} hue-{}" aria-hidden="true">{}</span>', kind, seed % HUES, inside)


@register.filter
def marked(words: str, pattern: re.Pattern[str]) -> SafeString:
    pieces = enumerate(pattern.split(words))
    return format_html_join("", "{}", ([format_html("<mark>{}</mark>", one) if at % 2 else one] for at, one in pieces))


@register.filter
def first_match(words: str, pattern: re.Pattern[str]) -> str:
    return found[0] if (found := pattern.search(words)) else ""


@register.simple_tag
def when(moment: datetime) -> SafeString:
    """Renders a `<time>` element for the browser to fill in, because only it knows the reader's current date."""
    return format_html('<time datetime="{}"></time>', moment.isoformat())


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)


@register.filter
def retranslated_criterion(text: str) -> str:
    return retranslated(text, is_criterion=True)
