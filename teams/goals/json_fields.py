"""The commonest JSON Schemas, as lines such as `price: number`, so that no one has to type JSON."""

import re
from typing import Any

from django.utils.translation import gettext as _

from yaoyao.core.errors import Invalid

TYPES = {
    "text": "string",
    "number": "number",
    "whole number": "integer",
    "yes/no": "boolean",
    "list": "array",
    "object": "object",
}
_WORDS = {name: word for word, name in TYPES.items()}


def to_schema(lines: list[str], *, is_list: bool) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for line in lines:
        name, word = (part.strip() for part in [*re.split("[:：]", line, maxsplit=1), ""][:2])
        kind = TYPES.get(word.lower(), word.lower())
        if not name or (kind and kind not in _WORDS):
            message = _("“{line}” is not a name, or a name, a colon and one of: {types}.")
            raise Invalid(message.format(line=line, types=", ".join(TYPES)), field="json_fields")
        properties[name] = {"type": kind} if kind else {}
    record = {"type": "object", "required": list(properties), "properties": properties}
    return {"type": "array", "minItems": 1, "items": record} if is_list else record


def from_schema(schema: dict[str, Any]) -> tuple[list[str], bool] | None:
    """Convert a schema to such lines. Returns None if the schema says more than the lines can express."""
    is_list = schema.get("type") == "array"
    try:
        record = schema["items"] if is_list else schema
        kinds = {name: record["properties"][name].get("type") for name in record["required"]}
        lines = [f"{name}: {_WORDS[kind]}" if kind else name for name, kind in kinds.items()]
        return (lines, is_list) if lines and to_schema(lines, is_list=is_list) == schema else None
    except (LookupError, TypeError, AttributeError, Invalid):
        return None
