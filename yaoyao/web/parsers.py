from typing import IO, Any

from rest_framework.parsers import JSONParser

from yaoyao.core.strict_models import too_deep, within_depth


class BoundedJSONParser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return within_depth(super().parse(stream, media_type, parser_context))
        except RecursionError:
            raise too_deep() from None
