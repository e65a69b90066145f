from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from teams.reviews import reviewers
from teams.reviews.models import Review, ReviewerChoice
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Profile
from yaoyao.core.punctuation import headed
from yaoyao.web.admin import ActionAdmin, ReadOnlyAdmin, acting


@admin.register(Review)
class ReviewAdmin(ReadOnlyAdmin):
    private_to = "goal__topic__team__private_to"
    list_display = ["__str__", "goal", "model", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["goal__request", "model"]
    fields = ["goal", "turn", "model", "files", "findings", "created_at"]

    @admin.display(description=_("evidence"))
    def findings(self, review: Review) -> str:
        found = review.evidence.select_related("criterion")
        return "\n".join(f"{one.criterion.label} {headed(one.get_verdict_display(), one.reason)}" for one in found)


@admin.register(ReviewerChoice)
class ReviewerChoiceAdmin(ActionAdmin):
    list_display = ["workspace", "profile"]
    list_filter = ["profile"]
    search_fields = ["workspace__name", "profile__name"]
    fields = ["workspace", "profile"]
    ordering = ["workspace__name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["workspace"] if obj else []

    def get_field_queryset(self, db: Any, db_field: Any, request: HttpRequest | None) -> QuerySet:
        return Workspace.objects.of_people() if db_field.name == "workspace" else Profile.objects.of_models()

    def save_model(self, request: HttpRequest, obj: ReviewerChoice, form: Any, change: bool) -> None:
        reviewers.choose(acting(request, obj.workspace_id), obj.profile_id)
        obj.id = ReviewerChoice.objects.get(workspace=obj.workspace_id).id
