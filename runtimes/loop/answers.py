"""A question whose answer is bound to a schema, and the parts that such schemas are made of."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from runtimes.backends.base import Prompt, ToolCall
from runtimes.tools.base import Tool
from runtimes.tools.schema import compact_schema

Calls = Iterator[tuple[type[Tool], dict[str, Any]]]


class Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


def text(longest: int) -> Any:
    """A string type with a maximum length in its schema, so that a small model stops. Longer text is still accepted."""
    return Annotated[str, Field(json_schema_extra={"maxLength": longest})]


def file_name() -> Any:
    return Annotated[str, Field(json_schema_extra={"pattern": r"^[A-Za-z0-9_/-]{1,50}\.[a-z]{1,5}$"})]


def one_of(values: list[str]) -> Any:
    return Annotated[str, Field(json_schema_extra={"enum": [*values]})]


def list_of(item: Any, most: int) -> Any:
    return Annotated[list[item], Field(min_length=1, max_length=most)]


def shape(name: str, /, **fields: Any) -> type[BaseModel]:
    return create_model(name, __base__=Answer, **fields)


@dataclass(frozen=True)
class Decision:
    name: str
    prompt: Prompt
    shape: type[BaseModel]
    act: Callable[[Any], Calls]
    seen_files: Sequence[str] = ()

    @property
    def schema(self) -> dict[str, Any]:
        return compact_schema(self.shape, keep=frozenset({"maxLength", "additionalProperties"}))

    def read(self, reply: str) -> Any:
        """Parse the reply. Returns None if it does not match the schema."""
        found = re.search(r"\{.*\}", reply, re.DOTALL)
        try:
            return self.shape.model_validate_json(found[0] if found else "")
        except ValidationError:
            return None

    def calls(self, reply: str) -> list[ToolCall]:
        """The ordinary tool calls that the answer amounts to."""
        if (answer := self.read(reply)) is None:
            return []
        return [
            ToolCall(id=f"{self.name}-{place}", name=tool.tool_name, arguments=json.dumps(arguments))
            for place, (tool, arguments) in enumerate(self.act(answer))
        ]
