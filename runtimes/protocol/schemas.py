"""The protocol as one JSON Schema, made from the classes that read it."""

from typing import Any

from pydantic.json_schema import models_json_schema

from runtimes.protocol import events, plans
from runtimes.protocol.base import Message


def json_schema() -> dict[str, Any]:
    messages: list[type[Message]] = [
        plans.Create,
        plans.Created,
        plans.Standing,
        plans.Answer,
        events.Event,
        *events.SWARM.values(),
    ]
    _references, schema = models_json_schema([(one, "validation") for one in dict.fromkeys(messages)])
    schema["$defs"]["Event"]["allOf"] = [
        {
            "if": {"properties": {"event_type": {"const": name}}},
            "then": {"properties": {"payload": {"$ref": f"#/$defs/{payload.__name__}"}}},
        }
        for name, payload in events.SWARM.items()
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Yaoyao runtime protocol", **schema}
