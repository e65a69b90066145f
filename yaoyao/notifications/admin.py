from typing import cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import User
from yaoyao.notifications.actions import remove_channel
from yaoyao.notifications.models import Channel
from yaoyao.web.admin import ReadOnlyAdmin, with_confirmation


@admin.register(Channel)
class ChannelAdmin(ReadOnlyAdmin):
    list_display = ["name", "user", "kind", "last_sent_at", "last_error"]
    fields = ["name", "user", "kind", "last_sent_at", "last_error"]
    list_filter = ["kind"]
    search_fields = ["name", "user__username"]
    actions = ["remove"]

    @admin.action(description=_("Delete for good"))
    @with_confirmation(_("Delete these for good?"))
    def remove(self, request: HttpRequest, chosen: QuerySet[Channel]) -> None:
        by = cast(User, request.user)
        self.for_each(request, chosen, lambda one: remove_channel(one.user, one.id, by=by), _("Deleted"))
