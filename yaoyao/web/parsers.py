from typing import IO, Any

from django.utils.translation import gettext as _
from rest_framework.parsers import JSONParser

from yaoyao.core.limits import limits


class BoundedJSONParser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        too_deep = limits.exceeded("max_json_depth", _("The JSON is nested too deeply"))
        try:
            data = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise too_deep from None
        level = [data]
        for _depth in range(limits.max_json_depth + 1):
            level = [child for node in level for child in _children(node)]
        if level:
            raise too_deep
        return data


def _children(node: object) -> Any:
    return node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
