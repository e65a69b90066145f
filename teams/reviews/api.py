from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from teams.goals.models import Goal
from teams.reviews import reviewers
from teams.reviews.models import Review
from teams.reviews.serializers import ReviewerSerializer, ReviewSerializer
from yaoyao.core.db import find
from yaoyao.web.rest import Body, Endpoint


class ReviewerBody(Body):
    profile = serializers.UUIDField(allow_null=True)


class Reviews(ListModelMixin, Endpoint):
    """Every review of the goal's work, with the file versions that it read."""

    queryset = Review.objects.select_related("turn").prefetch_related("files", "evidence")
    serializer_class = ReviewSerializer

    def restrict(self, everything: Any) -> Any:
        return everything.filter(goal=find(Goal.objects.visible_to(self.actor), self.kwargs["goal_id"]))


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
