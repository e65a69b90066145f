"""A file of criteria: a JSON list, or one sentence a line."""

import re
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from yaoyao.core.errors import Invalid
from yaoyao.core.text import decode

MAX_BYTES = 1024 * 1024

_BULLET = re.compile(r"^(?:[-*+•]\s+|\d+[.)]\s+|\d+、)?(?:\[[ xX]\]\s+)?")
_HEADING_OR_RULE = re.compile(r"#+\s|[-=*_]{3,}$")
_JSON_START = re.compile(r"\{|\[\s*[\"“'{\]]")


def read_criteria(file: Path) -> list[Any]:
    if file.stat().st_size > MAX_BYTES:
        raise Invalid(f"{file} is over 1 MB, which is too large for a list of criteria.")
    text = decode(file.read_bytes())
    if text is None:
        raise Invalid(f"{file} is not a text file.")
    text = text.lstrip("\ufeff").strip()
    if file.suffix.lower() == ".json" or _JSON_START.match(text):
        criteria = _from_json(file, text)
    else:
        lines = (line.strip() for line in text.splitlines())
        criteria = [_BULLET.sub("", line) for line in lines if line and not _HEADING_OR_RULE.match(line)]
    if not criteria:
        raise Invalid(f"{file} holds no criteria.")
    return criteria


def _from_json(file: Path, text: str) -> list[Any]:
    try:
        data = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"{file} is not valid JSON: {error}.") from None
    criteria = data.get("criteria", [data]) if isinstance(data, dict) else data
    if not isinstance(criteria, list):
        raise Invalid(f"{file} must hold a list of criteria.")
    return criteria
