"""The parts of the OpenAPI schema that all routes share, and the page that shows the schema."""

from typing import Any

from csp.constants import SELF
from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()
    details = serializers.DictField()


class Schema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        headers = {"X-Workspace": "A workspace other than the caller's own."}
        if self.method == "POST":
            headers["Idempotency-Key"] = "A repeat with the same key and body gets the first result."
        return [OpenApiParameter(name, str, OpenApiParameter.HEADER, description=why) for name, why in headers.items()]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error = {"application/json": {"schema": self.resolve_serializer(ErrorSerializer, "response").ref}}
            wait = {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}
            too_often = {"description": "`rate_limited`", "headers": {"Retry-After": wait}, "content": error}
            operation["responses"]["429"] = too_often
            operation["responses"]["4XX"] = {"description": "A refusal", "content": error}
        return operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "yaoyao.web.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


@csp_update({"img-src": [SELF, "data:"]})
def docs(request: HttpRequest) -> HttpResponse:
    """Serves Swagger UI, whose style sheet embeds its icons as data URLs."""
    return render(request, "api_docs.html")
