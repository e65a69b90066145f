"""JSON Schemas kept short: a small model spends a minute on every thousand tokens of them."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

_NOISE = {"title", "default", "minLength", "maxLength", "minimum", "maximum", "additionalProperties", "$defs"}
_NOT_AT_THE_TOP = {"anyOf", "oneOf", "allOf", "not", "enum", "const", "$schema"}


def compact_schema(model: type[BaseModel], *, keep: frozenset[str] = frozenset()) -> dict[str, Any]:
    """References are inlined, and bounds that the server enforces anyway are left out unless named in `keep`."""
    full = model.model_json_schema()
    noise = _NOISE - keep

    def compact(node: dict[str, Any]) -> dict[str, Any]:
        if "anyOf" in node:
            (only,) = (option for option in node["anyOf"] if option != {"type": "null"})
            return compact({**only, **{key: value for key, value in node.items() if key != "anyOf"}})
        if "$ref" in node:
            target = full["$defs"][node["$ref"].rpartition("/")[2]]
            return compact({**target, **{key: value for key, value in node.items() if key != "$ref"}})
        short = {key: value for key, value in node.items() if key not in noise}
        if "properties" in short:
            short["properties"] = {name: compact(value) for name, value in short["properties"].items()}
        if "items" in short:
            short["items"] = compact(short["items"])
        return short

    return compact({key: value for key, value in full.items() if key != "description"})


def as_one_object(schema: dict[str, Any]) -> dict[str, Any]:
    """A tool server's schema as providers take it: an object, with no alternatives at its top.

    The alternatives' properties are merged, and the description says which go together. The server checks the rest.
    """

    def resolved(node: Any) -> dict[str, Any]:
        if not isinstance(node, dict):
            return {}
        # Some servers write null for a key that they have no value for.
        return {
            key: value
            for key, value in {**_target(node, schema), **node}.items()
            if value is not None and key != "$ref"
        }

    top = resolved(_without_references_to_alternatives(schema, schema))
    parts = [resolved(part) for part in top.get("allOf", [])]
    options = [resolved(option) for key in ("anyOf", "oneOf") for option in top.get(key, [])]
    versions: defaultdict[str, list[Any]] = defaultdict(list)
    for part in [top, *parts, *options]:
        for name, value in part.get("properties", {}).items():
            versions[name] += [] if value in versions[name] else [value]
    merged = {key: value for key, value in top.items() if key not in _NOT_AT_THE_TOP}
    merged |= {
        "type": "object",
        "properties": {name: v[0] if len(v) == 1 else {"anyOf": v} for name, v in versions.items()},
    }
    if required := [name for part in [top, *parts] for name in part.get("required", [])]:
        merged["required"] = list(dict.fromkeys(required))
    if groups := [" and ".join(option["required"]) for option in options if option.get("required")]:
        merged["description"] = f"{top.get('description', '')} Give one of these: {'; '.join(groups)}.".strip()
    return merged


def _target(node: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """What the node's `$ref` points to."""
    found: Any = schema if "$ref" in node else {}
    with suppress(LookupError, TypeError, ValueError):
        for key in str(node.get("$ref")).split("/")[1:]:
            found = found[int(key) if isinstance(found, list) else key]
        return found if isinstance(found, dict) else {}
    return {}


def _without_references_to_alternatives(node: Any, schema: dict[str, Any], is_inlined: bool = False) -> Any:
    """Inline references to the alternatives, which would dangle after merging. A nested reference accepts any value."""
    if isinstance(node, list):
        return [_without_references_to_alternatives(one, schema, is_inlined) for one in node]
    if not isinstance(node, dict):
        return node
    if str(node.get("$ref")).startswith(("#/anyOf/", "#/oneOf/", "#/allOf/")):
        return {} if is_inlined else _without_references_to_alternatives(_target(node, schema), schema, True)
    return {key: _without_references_to_alternatives(value, schema, is_inlined) for key, value in node.items()}
