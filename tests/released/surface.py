"""The public surface as data, and what would break a program written against an earlier one.

`make pin` adds what is new to surface.json. It refuses while anything breaks.
"""

import json
import re
from pathlib import Path

import click

from tests.support.services import ROOT

PINNED = Path(__file__).with_name("surface.json")
SENT_TO_RUNTIMES = {"Create", "Answer"}
WORDS = {"description", "summary", "title", "example", "examples"}
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
SENT, RECEIVED = "sent", "received"


def current():
    from runtimes.protocol.schemas import json_schema
    from runtimes.tools.dispatch import TOOLS
    from tests.support.schema import openapi
    from yaoyao.cli import main

    surface = {
        "openapi": {part: openapi()[part] for part in ("paths", "components")},
        # Models read the tools' schemas anew in each turn, so only the names, which settings use, are promised.
        "tools": dict.fromkeys(TOOLS, True),
        "protocol": json_schema(),
        "settings": dict.fromkeys(_documented_settings(), True),
        "commands": dict(_commands("yaoyao", main)),
    }
    return _without_words(json.loads(json.dumps(surface, default=str)))


def _documented_settings():
    """The environment variables that the user docs name, and every limit."""
    from yaoyao.core.limits import limits, setting

    pages = "\n".join(page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    return sorted({*re.findall(r"\b(?:YAOYAO|LOKI)_[A-Z_]*[A-Z]\b", pages), *map(setting, vars(limits))})


def _commands(line, command):
    """Each with its flags and arguments, as the schema of an object."""
    flags = {flag: one for one in command.params for flag in one.opts}
    required = [flag for flag, one in flags.items() if one.required]
    yield line, {"properties": {flag: {} for flag in flags}, "required": required}
    for name, below in command.commands.items() if isinstance(command, click.Group) else ():
        if not below.hidden:
            yield from _commands(f"{line} {name}", below)


def _without_words(node):
    if isinstance(node, dict):
        # A property of one of these names has a schema for its value.
        return {key: _without_words(one) for key, one in node.items() if key not in WORDS or isinstance(one, dict)}
    return [_without_words(one) for one in node] if isinstance(node, list) else node


def breaks(old, new):
    found = list(_of_the_routes(old["openapi"], new["openapi"]))
    for part in ("tools", "settings"):
        found += [f"{name} is gone" for name in old.get(part, {}) if name not in new[part]]
    for name, was in old["commands"].items():
        now = new["commands"].get(name)
        found += Comparison(was, now, SENT).of(was, now, name) if now else [f"{name} is gone"]
    for name, was in old.get("protocol", {}).get("$defs", {}).items():
        # A runtime receives the plan and the answers, and sends all else.
        comparison = Comparison(old["protocol"], new["protocol"], RECEIVED if name in SENT_TO_RUNTIMES else SENT)
        now = new["protocol"]["$defs"].get(name)
        found += comparison.of(was, now, name) if now else [f"{name} is gone"]
    return found


def _of_the_routes(old, new):
    sent, received = Comparison(old, new, SENT), Comparison(old, new, RECEIVED)
    for path, methods in old["paths"].items():
        for method, was in methods.items():
            route = f"{method.upper()} {path}"
            if now := new["paths"].get(path, {}).get(method):
                yield from sent.of(_request(was), _request(now), route)
                yield from received.of(_answers(was), _answers(now), route)
            else:
                yield f"{route} is gone"
    for name in ("KnownEvent", "SocketFrame"):
        reference = {"$ref": f"#/components/schemas/{name}"}
        yield from received.of(reference, reference, name)


def _request(operation):
    parameters, body = operation.get("parameters", []), operation.get("requestBody", {})
    properties = {one["name"]: one["schema"] for one in parameters} | {"body": _by_media_type(body)}
    required = [one["name"] for one in parameters if one.get("required")] + ["body"] * body.get("required", False)
    return {"properties": properties, "required": required}


def _answers(operation):
    return {"properties": {status: _by_media_type(one) for status, one in operation["responses"].items()}}


def _by_media_type(message):
    return {"properties": {kind: one["schema"] for kind, one in message.get("content", {}).items()}}


class Comparison:
    """Of two schemas, for values that a client has either sent or received."""

    def __init__(self, old_document, new_document, direction):
        self.documents, self.is_sent = (old_document, new_document), direction == SENT

    def of(self, old, new, where, above=()):
        if "$ref" in old and old["$ref"] in above:
            return []
        above = (*above, old.get("$ref"))
        old, new = map(_resolved, (old, new), self.documents)
        was, now = _branches(old), _branches(new)
        if not (was or now):
            return [*(f"{where} {what}" for what in self._own(old, new)), *self._inner(old, new, where, above)]
        found = [] if self.is_sent or self._may_be_null(old) or not self._may_be_null(new) else [f"{where} may be null"]
        for branch in was or [old]:
            # The same branch comes first, since it nearly always fits.
            tries = (self.of(branch, one, where, above) for one in sorted(now or [new], key=lambda one: one != branch))
            if nearest := next(tries):
                found += nearest if all(tries) else []
        return found

    @staticmethod
    def _may_be_null(schema):
        return schema.get("nullable") or {"type": "null"} in _branches(schema)

    def _own(self, old, new):
        yield from (f"has another {key}" for key in ("type", "const") if old.get(key) != new.get(key))
        yield from (f"has a new {key}" for key in ("pattern", "format") if key in new and new[key] != old.get(key))
        if "enum" in new:
            yield from (f"cannot be {value!r}" for value in old.get("enum", []) if value not in new["enum"])
        was, now = set(old.get("required", [])), set(new.get("required", []))
        if not self.is_sent:
            yield from (f"may lack {name}" for name in sorted(was - now))
            yield from ["may be null"] if new.get("nullable") and not old.get("nullable") else []
            return
        yield from (f"requires {name}" for name in sorted(now - was))
        yield from ["cannot be null"] if old.get("nullable") and not new.get("nullable") else []
        yield from ["has become a choice"] if "enum" in new and "enum" not in old else []
        yield from (f"has a lower {key}" for key in UPPER_BOUNDS if key in new and new[key] < old.get(key, 1e99))
        yield from (f"has a higher {key}" for key in LOWER_BOUNDS if key in new and new[key] > old.get(key, -1e99))

    def _inner(self, old, new, where, above):
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.of(schema, new["properties"][name], f"{where} > {name}", above)
            else:
                yield f"{where} > {name} is gone"
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                yield from self.of(old[key], new[key], f"{where} > each", above)


def _resolved(schema, document):
    if len(schema.get("allOf", [])) == 1:
        return _resolved(schema["allOf"][0], document) | {key: schema[key] for key in schema.keys() - {"allOf"}}
    if "$ref" not in schema:
        return schema
    target = document
    for step in schema["$ref"].split("/")[1:]:
        target = target[step]
    return _resolved(target, document)


def _branches(schema):
    return schema.get("oneOf") or schema.get("anyOf") or []


if __name__ == "__main__":
    from yaoyao.startup import load_django

    load_django("tests.settings")
    if broken := breaks(json.loads(PINNED.read_text()), current()):
        raise SystemExit("\n".join(broken))
    PINNED.write_text(json.dumps(current(), indent=0, sort_keys=True) + "\n")
