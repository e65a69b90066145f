"""Renders a PDF's page, an SVG, or a picture or chart in an Office file as an image."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from django.utils.translation import gettext as _

from artifacts.formats import Damaged
from artifacts.formats.content import Picture
from artifacts.formats.text import suffix_of
from yaoyao.core.errors import Invalid
from yaoyao.process.isolation import Crashed, isolated, start_clock


def rendered(path: str, location: str, number: int, inside: Sequence[Picture]) -> bytes:
    """Returns the picture as PNG or JPEG. `location` is the file's path on disk."""
    if suffix_of(path) not in {".pdf", ".svg"} and not 1 <= number <= len(inside):
        message = _("{path} has {count} pictures or charts in it. Only a PDF's pages can be shown whole.")
        raise Invalid(message.format(path=path, count=len(inside)))
    try:
        return isolated(_render, path, location, number, inside[number - 1] if inside else None)
    except Crashed:
        raise Damaged(path=path, kind=suffix_of(path)) from None


def _render(path: str, location: str, number: int, picture: Picture | None) -> bytes:
    from artifacts.formats import images, opening
    from artifacts.formats.pdf import reading, writing
    from artifacts.tables import charts

    start_clock(times=3)
    if picture and picture.rows:
        return charts.drawn(".png", picture.rows[0], picture.rows[1:], picture.kind, picture.title)
    with Path(location).open("rb") as file:
        if picture:
            name = f"{path}#picture-{number}"
            with opening(name, _("an image")), ZipFile(file).open(picture.part) as image:
                return images.scaled(name, image)[0]
        return (
            writing.svg_as_png(path, file.read())
            if suffix_of(path) == ".svg"
            else reading.picture_of(path, file, number)
        )
