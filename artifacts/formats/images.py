from io import BytesIO
from typing import IO

from PIL import Image, ImageOps

from artifacts.formats import Unfit, opening

TALLEST_ON_A_PAGE_POINTS = 420
FORMATS = ["PNG", "JPEG", "GIF", "WEBP"]
MAX_PIXELS = 64_000_000
LONGEST_SIDE = 1568
"""Providers scale larger pictures down, or refuse them."""


def scaled(path: str, file: IO[bytes]) -> tuple[bytes, str]:
    """The picture, upright and small enough for a model or a page, with its media type."""
    with opening(path, "an image"), Image.open(file, formats=FORMATS) as original:
        if original.width * original.height > MAX_PIXELS:
            raise Unfit(f"over {MAX_PIXELS:,} pixels")
        kind = "jpeg" if original.format in {"JPEG", "MPO"} else "png"
        original.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        saved = BytesIO()
        ImageOps.exif_transpose(original).convert("RGB" if kind == "jpeg" else "RGBA").save(saved, kind)
    return saved.getvalue(), f"image/{kind}"


def fitted(picture: bytes, width: float, height: float = TALLEST_ON_A_PAGE_POINTS) -> tuple[float, float]:
    """Returns the picture's size in points when fitted into this space. A small picture is not enlarged."""
    with Image.open(BytesIO(picture), formats=FORMATS) as image:
        scale = min(width / image.width, height / image.height, 0.75)
        return image.width * scale, image.height * scale
