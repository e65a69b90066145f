from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from teams.goals.deliveries import claims_of
from teams.goals.models import Goal
from teams.reviews import reviewers
from teams.reviews.models import Review
from teams.reviews.serializers import FileClaimSerializer, ReviewerSerializer, ReviewSerializer
from yaoyao.core.db import find
from yaoyao.web.pagination import Offset
from yaoyao.web.rest import Body, Endpoint


class ReviewerBody(Body):
    profile = serializers.UUIDField(allow_null=True)


class Reviews(ListModelMixin, Endpoint):
    """Every review of the goal's work, with the file versions that it read."""

    queryset = Review.objects.select_related("turn").prefetch_related("files", "evidence")
    serializer_class = ReviewSerializer

    def restrict(self, everything: Any) -> Any:
        return everything.filter(goal=find(Goal.objects.visible_to(self.actor), self.kwargs["goal_id"]))


class Claims(Endpoint):
    serializer_class = FileClaimSerializer
    pagination_class = Offset
    filter_backends = ()

    def list(self, request: Request, goal_id: UUID) -> Response:
        """The figures and quotations in the latest delivery, each with its source."""
        claims: Any = claims_of(find(Goal.objects.visible_to(self.actor), goal_id).verdict)
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(claims), many=True).data)


class Reviewer(Endpoint):
    serializer_class = ReviewerSerializer

    def retrieve(self, request: Request) -> Response:
        """The model that reviews this workspace's deliveries."""
        return self.respond(self._choice)

    @extend_schema(request=ReviewerBody)
    def update(self, request: Request) -> Response:
        """Choose it, as an admin."""
        reviewers.choose(self.actor, self.body(ReviewerBody)["profile"])
        return self.respond(self._choice)

    def _choice(self) -> dict[str, Any]:
        found = {"profile": reviewers.chosen, "suggested": reviewers.suggested}
        return {name: getattr(get(self.actor.workspace_id), "id", None) for name, get in found.items()}
