"""JSON Schemas kept short: a small model spends a minute on every thousand tokens of them."""

from typing import Any

from pydantic import BaseModel

_NOISE = {"title", "default", "minLength", "maxLength", "minimum", "maximum", "additionalProperties", "$defs"}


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
