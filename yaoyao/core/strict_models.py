"""The base class for structured input that may come from a language model."""

import json
from typing import Annotated, Any, TypeVar

from django.utils.translation import gettext as _
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from yaoyao.core.limits import LimitExceeded, limits
from yaoyao.core.text import storable

T = TypeVar("T")


def decoded(value: Any) -> Any:
    """Decodes a string that holds a JSON array or object, which is how language models often send them."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def without_nuls(value: Any) -> Any:
    """Replaces the characters that a database cannot store, in all the strings of a parsed JSON value."""
    match value:
        case str():
            return storable(value)
        case list():
            return [without_nuls(item) for item in value]
        case dict():
            return {without_nuls(key): without_nuls(item) for key, item in value.items()}
    return value


def too_deep() -> LimitExceeded:
    return limits.exceeded("max_json_depth", _("The JSON is nested too deeply"))


def within_depth(data: Any) -> Any:
    level = [data]
    for _depth in range(limits.max_json_depth + 1):
        if not (level := [child for node in level for child in _children(node)]):
            return data
    raise too_deep()


def _children(node: object) -> Any:
    return node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


ListOf = Annotated[list[T], BeforeValidator(decoded)]


class StrictModel(BaseModel):
    """Refuses unknown fields, and takes null for "not given"."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        data = decoded(data)
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)
