from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.pagination import CursorPagination, LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.response import Response

from yaoyao.core.errors import Invalid
from yaoyao.web.links import public


class Cursor(CursorPagination):
    page_size = 50
    max_page_size = 200
    page_size_query_param = "limit"

    def get_ordering(self, request: Request, queryset: QuerySet, view: Any) -> tuple[str, ...]:
        return (view.ordering,)

    def paginate_queryset(self, queryset: QuerySet, request: Request, view: Any = None) -> list[Any] | None:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (ValueError, ValidationError):
            raise Invalid(_("This cursor is not one that the server gave. Follow `next` as it is.")) from None

    def get_paginated_response(self, data: Any) -> Response:
        link = self.get_next_link()
        return Response({"results": data, "next": link and public(link)})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {"type": "object", "required": ["results", "next"], "properties": {"results": schema, "next": link}}


class Offset(LimitOffsetPagination):
    """Pagination for an unchanging list that is not a database table."""

    default_limit = max_limit = Cursor.max_page_size
    get_paginated_response = Cursor.get_paginated_response
    get_paginated_response_schema = Cursor.get_paginated_response_schema
