from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from yaoyao.accounts.retention import cursor_in
from yaoyao.events import log
from yaoyao.web.links import public
from yaoyao.web.rest import Endpoint
from yaoyao.web.schema import ErrorSerializer

RESYNC = OpenApiResponse(ErrorSerializer, "`resync`: load a new snapshot.")


class EventQuery(serializers.Serializer):
    after = serializers.IntegerField(min_value=0, max_value=2**62, required=False, help_text="Default: the oldest.")
    limit = serializers.IntegerField(min_value=1, max_value=500, default=200)


class EventSerializer(serializers.Serializer):
    """`KnownEvent` has the `data` of each type. Ignore types and fields that you do not know."""

    seq = serializers.IntegerField()
    prev = serializers.IntegerField(help_text="The last number that this reader was sent.")
    type = serializers.CharField()
    data = serializers.DictField()  # type: ignore[assignment]


class EventPageSerializer(serializers.Serializer):
    results = EventSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class Events(Endpoint):
    @extend_schema(
        operation_id="events_list", parameters=[EventQuery], responses={200: EventPageSerializer, 410: RESYNC}
    )
    def since(self, request: Request) -> Response:
        """The events after a number, oldest first. If the log no longer has them all, the answer is 410 `resync`."""
        query = EventQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        after, limit = query.validated_data.get("after"), query.validated_data["limit"]
        frames = log.frames(self.actor, cursor_in(self.actor.workspace_id, after), limit + 1)
        more = None
        if len(frames) > limit:
            more = public(replace_query_param(request.build_absolute_uri(), "after", frames[limit - 1]["seq"]))
        return Response({"results": frames[:limit], "next": more})
