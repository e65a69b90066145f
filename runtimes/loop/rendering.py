"""The wording of every prompt is in templates/prompts."""

import re
from functools import cache
from typing import Any

from django.conf import settings
from django.template import Context, Engine, Origin
from django.template.loaders.filesystem import Loader as FilesystemLoader


def render(name: str, context: dict[str, Any]) -> str:
    text = _engine().get_template(f"{name}.txt").render(Context(context, autoescape=False, use_l10n=False))
    return text.strip()


@cache
def _engine() -> Engine:
    folder = str(settings.ASSETS_DIR / "templates" / "prompts")
    return Engine(dirs=[folder], loaders=[("django.template.loaders.cached.Loader", [f"{__name__}.TrimmingLoader"])])


class TrimmingLoader(FilesystemLoader):
    """A line that holds only template tags leaves no blank line behind."""

    def get_contents(self, origin: Origin) -> str:
        return re.sub(r"^[ \t]*(\{%[^%]*%\})\n", r"\1", super().get_contents(origin), flags=re.MULTILINE)
