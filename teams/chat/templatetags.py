from functools import cache
from typing import Any

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString

from artifacts.formats.text import IMAGE_SUFFIXES
from artifacts.models import Artifact
from teams.chat.rendering import Rendering
from teams.models import Message

PICTURES = {*IMAGE_SUFFIXES, ".svg"}
MAX_PICTURES = 8

register = template.Library()


@register.simple_tag(takes_context=True)
def message_text(context: Any, message: Message) -> SafeString:
    @cache
    def address_of(path: str) -> str | None:
        if address_of.cache_info().misses > MAX_PICTURES:
            return None
        # The version that the message's author saw: one of its own files, or else the newest before it.
        files = Artifact.objects.filter(
            tree=message.topic_id, path=path.removeprefix("./"), created_at__lte=message.created_at
        )
        file = next((one for one in message.attachments.all() if one.path == path.removeprefix("./")), None)
        file = file or files.order_by("version").last()
        return reverse("embedded", args=[file.id]) if file and file.suffix in PICTURES and not file.deleted else None

    rendering = Rendering(context.get("mentionable", ()), context["user"].username, address_of)
    return rendering.html(message.text, is_by_a_person=message.author_kind == Message.AuthorKind.PERSON)


@register.filter
def pictures(message: Message) -> list[Artifact]:
    """The message's pictures that its text does not show already."""
    files = (file for file in message.attachments.all() if file.suffix in PICTURES)
    return [file for file in files if f"{file.path})" not in message.text][:MAX_PICTURES]
