"""JSON Schema checks.

`violations` runs in a child process, because a pattern or nested alternatives can take forever.
"""

import json
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from yaoyao.core.errors import Invalid
from yaoyao.core.text import one_line
from yaoyao.process.isolation import start_clock


def expect_usable(schema: dict[str, Any]) -> None:
    from jsonschema import SchemaError

    try:
        _dialect(schema).check_schema(schema)
    except (SchemaError, RecursionError) as error:
        why = one_line(getattr(error, "message", _("it is nested too deeply")), 200)
        raise Invalid(_("json_schema is not a valid schema: {why}.").format(why=why), field="criteria") from None
    if remote := [target for target in _references(schema) if not target.startswith("#")]:
        message = _("json_schema may refer only to its own parts, not to {target}.")
        raise Invalid(message.format(target=one_line(remote[0], 100)), field="criteria")
    if broken := [target for target in _references(schema) if not _names_a_schema(schema, target)]:
        message = _("json_schema refers to {target}, where it has no schema.")
        raise Invalid(message.format(target=one_line(broken[0], 100)), field="criteria")


def violations(schema: dict[str, Any], texts: dict[str, str]) -> list[str]:
    from referencing import Registry

    # The empty registry stops jsonschema from fetching remote references.
    validator = _dialect(schema)(schema, registry=Registry())
    start_clock()
    found = []
    for path, text in texts.items():
        try:
            errors = [f"{one.json_path}: {one.message}" for one in islice(validator.iter_errors(json.loads(text)), 3)]
        except Exception as error:  # jsonschema can raise almost anything for a nonsensical schema.
            errors = [str(error)]
        message = _("{path} does not fit the schema ({why})")
        found += [message.format(path=path, why=one_line(error, 200)) for error in errors]
    return found


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    is_named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, Draft202012Validator) if is_named else Draft202012Validator


def _names_a_schema(schema: dict[str, Any], target: str) -> bool:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        found = Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(target)
    except (Unresolvable, TypeError, ValueError):
        return False
    return isinstance(found.contents, dict | bool)


def _references(node: object) -> list[str]:
    if isinstance(node, dict):
        own = [node[key] for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str)]
        return own + _references(list(node.values()))
    return [target for item in node for target in _references(item)] if isinstance(node, list) else []
