"""The tool permissions (allow, ask or deny) that an admin can set for the agents on a profile."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Permission(models.TextChoices):
    ALLOW = "allow", _("Allow")
    ASK = "ask", _("Ask each time")
    DENY = "deny", _("Deny")


class Search(models.TextChoices):
    NONE = "", _("No search")
    PROVIDER = "provider", _("The model provider's own")
    SEARXNG = "searxng", _("SearXNG")
    TAVILY = "tavily", _("Tavily")


TAVILY_URL = "https://api.tavily.com"
OWN_TOOL = "own_tool"

GOVERNED_AS = {"write_workbook": "write_table", "edit_workbook": "edit_file"}
"""Tools that have no setting of their own, since another tool can do the same harm."""
GOVERNED = {
    "fetch_url": _("Read web pages"),
    "web_search": _("Search the web"),
    "run_command": _("Run commands in the sandbox"),
    "install_packages": _("Install Python packages for the sandbox"),
    "write_file": _("Write a file"),
    "edit_file": _("Edit a file"),
    "delete_file": _("Delete a file"),
    "write_table": _("Write a table from a query"),
    "write_chart": _("Draw a chart"),
    "workspace_create_agent": _("Create an agent"),
    "workspace_create_team": _("Create a team"),
    "workspace_start_team_task": _("Start a goal"),
    OWN_TOOL: _("Steps for which the program asks permission"),
}
QUESTIONS = {
    "fetch_url": _("May I open this web page?"),
    "web_search": _("May I search the web for this?"),
    "run_command": _("May I run this command?"),
    "install_packages": _("May I install these Python packages?"),
    "write_file": _("May I write this file?"),
    "edit_file": _("May I change this file?"),
    "delete_file": _("May I delete this file?"),
    "write_table": _("May I write this table?"),
    "write_chart": _("May I draw this chart?"),
    "workspace_create_agent": _("May I create this agent?"),
    "workspace_create_team": _("May I create this team?"),
    "workspace_start_team_task": _("May I start this goal?"),
    OWN_TOOL: _("May I take this step?"),
}
WRITING = ("write_file", "edit_file", "delete_file")


def default_permission(tool: str) -> Permission:
    # The server contacts nothing that an admin did not allow. Search is off anyway until a service is chosen.
    stricter = {"fetch_url": Permission.DENY, "install_packages": Permission.ASK, OWN_TOOL: Permission.ASK}
    return stricter.get(tool, Permission.ALLOW)
