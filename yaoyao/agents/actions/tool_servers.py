from copy import copy
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from yaoyao.accounts.access import lock
from yaoyao.agents.actions.profiles import own_workspace
from yaoyao.agents.models import Profile, ToolServer
from yaoyao.agents.serializers import ToolServerSerializer
from yaoyao.agents.validation import validate_tool_server
from yaoyao.core.actors import Actor
from yaoyao.core.db import check_fields, find, represent, reread
from yaoyao.core.errors import Forbidden, Invalid
from yaoyao.events import log


def draft_tool_server(actor: Actor, profile_id: UUID, server_id: UUID | None, **settings: Any) -> ToolServer:
    """Returns the tool server with these settings applied and validated, but not saved.

    The given permissions are merged into the saved ones.
    """
    expect_admin(actor)
    profile = find(Profile.objects.all(), profile_id)
    server = find(profile.tool_servers.all(), server_id) if server_id else ToolServer(profile=profile)
    old, chosen = copy(server), settings.pop("permissions", {})
    settings.pop("workspaces", None)
    for name, value in settings.items():
        setattr(server, name, value)
    check_fields(server)
    validate_tool_server(server, old, settings)
    server.permissions = {
        tool: one for tool in server.tools if (one := chosen.get(tool) or server.permissions.get(tool))
    }
    return server


@transaction.atomic
def save_tool_server(actor: Actor, profile_id: UUID, server_id: UUID | None, **settings: Any) -> ToolServer:
    lock(actor)
    server = draft_tool_server(actor, profile_id, server_id, **settings)
    before = represent(ToolServerSerializer, reread(ToolServer, server_id)) if server_id else None
    if unknown := settings.get("permissions", {}).keys() - server.tools.keys():
        message = _("The server has no tool “{tool}”. It has: {tools}.")
        raise Invalid(message.format(tool=min(unknown), tools=", ".join(server.tools)), field="permissions")
    server.save()
    if "workspaces" in settings or not server_id:
        server.workspaces.set(settings.get("workspaces", [own_workspace(actor)]))
    data = log.with_changes(before, represent(ToolServerSerializer, server))
    if server_id and any(settings.get("secrets", {}).values()):
        data["new_secrets"] = ["secrets"]
    log.record(replace(actor, kind="admin"), "tool_server.saved", data, log.STAFF)
    return server


@transaction.atomic
def remove_tool_server(actor: Actor, profile_id: UUID, server_id: UUID) -> None:
    expect_admin(actor)
    lock(actor)
    server = find(ToolServer.objects.filter(profile=profile_id), server_id)
    log.record(replace(actor, kind="admin"), "tool_server.removed", {"id": server.id, "name": server.name}, log.STAFF)
    server.delete()


def expect_admin(actor: Actor) -> None:
    if not actor.is_staff:
        raise Forbidden(_("Only admins can set up tool servers."))
