"""The OpenAPI schema, as something to check real data against."""

from functools import cache

from drf_spectacular.generators import SchemaGenerator
from jsonschema import Draft7Validator, FormatChecker


@cache
def openapi():
    return SchemaGenerator().get_schema(public=True)


def event_types():
    return openapi()["components"]["schemas"]["KnownEvent"]["discriminator"]["mapping"]


def _strict(node):
    """As JSON Schema, in which a field that is not described is an error."""
    if isinstance(node, list):
        return [_strict(one) for one in node]
    if not isinstance(node, dict):
        return node
    strict = {key: _strict(value) for key, value in node.items()}
    if "properties" in node:
        strict.setdefault("additionalProperties", False)
    return {"anyOf": [{"type": "null"}, strict]} if node.get("nullable") is True else strict


@cache
def _validator(name):
    schema = {"$ref": f"#/components/schemas/{name}", "components": _strict(openapi()["components"])}
    return Draft7Validator(schema, format_checker=FormatChecker(["uuid"]))


def problems(name, value):
    return [f"{name} {error.json_path}: {error.message}" for error in _validator(name).iter_errors(value)]


def assert_described(events):
    found = {one for event in events for one in problems(event_types()[event["type"]].rpartition("/")[2], event)}
    assert found == set()
