"""Files that list criteria or patterns: JSON, or one sentence a line."""

import re
from pathlib import Path
from typing import Any

import click
from pydantic_core import from_json

from yaoyao.core.encodings import decode
from yaoyao.core.errors import Invalid

MAX_BYTES = 1024 * 1024
A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_BULLET = re.compile(r"^(?:[-*+•]\s+|\d+[.)]\s+|\d+、)?(?:\[[ xX]\]\s+)?")
_HEADING_OR_RULE = re.compile(r"#+\s|[-=*_]{3,}$")
_JSON_START = re.compile(r"\{|\[\s*[\"“'{\]]")


def read_criteria(file: Path) -> list[Any]:
    if criteria := _read_list(file, "criteria"):
        return criteria
    raise Invalid(f"{file} holds no criteria.")


def read_patterns(file: Path) -> list[Any]:
    return [{"pattern": one} if isinstance(one, str) else one for one in _read_list(file, "org_patterns")]


def _read_list(file: Path, what: str) -> list[Any]:
    if file.stat().st_size > MAX_BYTES:
        raise Invalid(f"{file} is over 1 MB, which is too large for a list of {what}.")
    text = decode(file.read_bytes())
    if "\0" in text:
        raise Invalid(f"{file} is not a text file.")
    text = text.lstrip("\ufeff").strip()
    if file.suffix.lower() != ".json" and not _JSON_START.match(text):
        lines = (line.strip() for line in text.splitlines())
        return [_BULLET.sub("", line) for line in lines if line and not _HEADING_OR_RULE.match(line)]
    try:
        data = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"{file} is not valid JSON: {error}.") from None
    listed = data.get(what, [data]) if isinstance(data, dict) else data
    if not isinstance(listed, list):
        raise Invalid(f"{file} must hold a list of {what}.")
    return listed
