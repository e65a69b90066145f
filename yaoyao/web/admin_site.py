"""Django admin, with its home grouped by what an admin comes to do."""

from typing import Any

from django.contrib import admin
from django.contrib.admin import apps
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

GROUPS = [
    (_("People and access"), "user workspace invitation token provider identity"),
    (_("Models and tools"), "profile toolserver agent reviewerchoice grant"),
    (_("Work"), "team topic goal assignment deployment approval artifact"),
    (_("Knowledge"), "libraryfile standard memory skill pattern keyword"),
    (_("Automation"), "routine run channel webhook delivery"),
    (_("Records"), "auditentry monthlyusage"),
]
"""The last group also gets every model that no group names."""


class AdminSite(admin.AdminSite):
    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        by_app = super().get_app_list(request, app_label)
        if app_label or not by_app:
            return by_app
        left = {one["model"]._meta.model_name: one for app in by_app for one in app["models"]}
        groups: list[dict[str, Any]] = [
            {
                "name": name,
                "app_label": f"group-{place}",
                "models": [left.pop(one) for one in labels.split() if one in left],
            }
            for place, (name, labels) in enumerate(GROUPS)
        ]
        groups[-1]["models"] += left.values()
        return [{**group, "app_url": group["models"][0]["admin_url"]} for group in groups if group["models"]]


class AdminConfig(apps.AdminConfig):
    default_site = "yaoyao.web.admin_site.AdminSite"
