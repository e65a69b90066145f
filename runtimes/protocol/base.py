"""What all messages share."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from yaoyao.core.errors import Invalid, describe
from yaoyao.core.strict_models import within_depth, without_nuls

Kind = Literal["sub_agile", "swarm"]
KINDS: tuple[Kind, ...] = ("sub_agile", "swarm")

Id = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
RunId = Annotated[Id, Field(pattern=r"[^.]", description="The runtime's own name for one run. It goes into URLs.")]


class Malformed(Invalid):
    code = "malformed"


class Message(BaseModel):
    """A reader ignores fields that it does not know, and takes null for "not given"."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data

    @classmethod
    def read(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Malformed(describe(error)) from None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


def parse(body: bytes) -> Any:
    try:
        data = within_depth(from_json(body))
        json.dumps(data, allow_nan=False)  # 1e999 is read as infinity, which no database stores.
    except ValueError as error:
        raise Malformed(f"The body is not JSON: {error}") from None
    return without_nuls(data)
