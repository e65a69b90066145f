"""Describes an event as a sentence for the audit trail: who did what, with names and the old values."""

import json
from typing import Any

from django.apps import apps
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from yaoyao.core.db import as_id
from yaoyao.core.punctuation import clauses, listed
from yaoyao.core.text import one_line
from yaoyao.events import log
from yaoyao.events.models import Event

NAMING_FIELDS = ("name", "title", "path", "request", "note", "question", "tool", "text", "host")

SENTENCES = {
    "agent.created": _("{actor} created the agent {name}."),
    "agent.updated": _("{actor} changed the agent {name}."),
    "approval.created": _("{actor} asked a person {name}."),
    "approval.updated": _("{actor} closed the question {name}."),
    "artifact.created": _("{actor} saved the file {name}."),
    "artifact.removed": _("{actor} deleted version {version} of the file {name} for good."),
    "assignment.updated": _("{actor} changed the assignment {name}."),
    "budget.updated": _("{actor} changed the monthly budget of the workspace {name}."),
    "channel.removed": _("{actor} removed the notification channel {name}."),
    "channel.saved": _("{actor} saved the notification channel {name}."),
    "classification.created": _("{actor} had requirements classified."),
    "deployment.created": _("{actor} started a deployment."),
    "deployment.updated": _("{actor} changed a deployment."),
    "goal.confirmed": _("{actor} approved work on the goal {name}."),
    "goal.created": _("{actor} started the goal {name}."),
    "goal.finished": _("{actor} handed in the goal {name}."),
    "goal.resumed": _("{actor} continued the goal {name}."),
    "goal.revised": _("{actor} changed the criteria of the goal {name}."),
    "goal.updated": _("{actor} changed or stopped the goal {name}."),
    "goal.waived": _("{actor} changed which standards are waived for the goal {name}."),
    "identity.linked": _("{actor} linked the identity {name} for single sign-on."),
    "identity.unlinked": _("{actor} unlinked the identity {name}."),
    "instructions.saved": _("{actor} changed the instructions of the workspace {name}."),
    "invitation.created": _("{actor} created the invitation {name}."),
    "invitation.removed": _("{actor} withdrew the invitation {name}."),
    "keyword.removed": _("{actor} removed the keyword {name}."),
    "keyword.saved": _("{actor} saved the keyword {name}."),
    "library_file.removed": _("{actor} deleted the library file {name} for good."),
    "library_file.saved": _("{actor} added the library file {name}."),
    "memory.removed": _("{actor} deleted the memory {name}."),
    "memory.saved": _("{actor} saved the memory {name}."),
    "pattern.removed": _("{actor} removed the pattern {name}."),
    "pattern.saved": _("{actor} saved the pattern {name}."),
    "person.joined": _("{actor} joined the workspace."),
    "person.removed": _("{actor} removed {name} from the workspace."),
    "profile.removed": _("{actor} took the model {name} from the workspace."),
    "profile.saved": _("{actor} saved the model {name}."),
    "reviewer.saved": _("{actor} chose the reviewer model."),
    "routine_run.created": _("{actor} started the routine {name}."),
    "routine.removed": _("{actor} deleted the routine {name}."),
    "routine.saved": _("{actor} saved the routine {name}."),
    "runtime.saved": _("{actor} changed who may use the runtime {name}."),
    "skill.removed": _("{actor} deleted the skill {name}."),
    "skill.saved": _("{actor} saved the skill {name}."),
    "sso.removed": _("{actor} turned off single sign-on with {name}."),
    "sso.saved": _("{actor} saved single sign-on with {name}."),
    "standard.removed": _("{actor} deleted the standard {name}."),
    "standard.saved": _("{actor} saved the standard {name}."),
    "team.created": _("{actor} created the team {name}."),
    "team.updated": _("{actor} changed the team {name}."),
    "template.removed": _("{actor} removed the template {name}."),
    "template.saved": _("{actor} chose the template {name}."),
    "tier.overridden": _("{actor} had requirements classified, with the tier forced by {name}."),
    "token.created": _("{actor} created the API token {name}."),
    "token.removed": _("{actor} revoked the API token {name}."),
    "tool_server.removed": _("{actor} removed the tool server {name}."),
    "tool_server.saved": _("{actor} saved the tool server {name}."),
    "topic.created": _("{actor} created the topic {name}."),
    "topic.removed": _("{actor} deleted the topic {name} for good."),
    "topic.updated": _("{actor} changed the topic {name}."),
    "turn.updated": _("{actor} started or stopped a turn."),
    "user.signed_in": _("{actor} signed in."),
    "user.updated": _("{actor} changed the account {name}."),
    "webhook.removed": _("{actor} deleted the webhook to {name}."),
    "webhook.saved": _("{actor} saved the webhook to {name}."),
    "workspace.created": _("{actor} created the account {name}."),
}
# These sentences are keyed by event type, field and value, and replace the type's usual sentence.
_BY_VALUE: dict[tuple[str, str, object], Any] = {
    ("agent.updated", "archived", True): _("{actor} archived the agent {name}."),
    ("agent.updated", "archived", False): _("{actor} restored the agent {name}."),
    ("agent.updated", "can_manage_team", True): _("{actor} let the agent {name} form teams and lead goals."),
    ("agent.updated", "can_manage_team", False): _(
        "{actor} stopped letting the agent {name} form teams and lead goals."
    ),
    ("approval.updated", "decision", "allow"): _("{actor} allowed the request {name}."),
    ("approval.updated", "decision", "deny"): _("{actor} denied the request {name}."),
    ("artifact.created", "deleted", True): _("{actor} took the file {name} out of the topic's newest files."),
    ("invitation.removed", "was_used", True): _("{actor} used the invitation {name}."),
    ("memory.saved", "status", "proposed"): _("{actor} proposed the memory {name}."),
    ("routine.saved", "paused", True): _("{actor} paused the routine {name}."),
    ("team.updated", "archived", True): _("{actor} archived the team {name}."),
    ("team.updated", "archived", False): _("{actor} restored the team {name}."),
    ("topic.updated", "archived", True): _("{actor} archived the topic {name}."),
    ("topic.updated", "archived", False): _("{actor} restored the topic {name}."),
    ("user.updated", "is_active", True): _("{actor} enabled the account {name}."),
    ("user.updated", "is_active", False): _("{actor} disabled the account {name}."),
    ("user.updated", "is_admin", True): _("{actor} made {name} an administrator."),
    ("user.updated", "is_admin", False): _("{actor} made {name} an ordinary user, and no longer an administrator."),
    ("user.updated", "gets_shared_profiles", True): _("{actor} gave {name} the models that are granted to everyone."),
    ("user.updated", "gets_shared_profiles", False): _(
        "{actor} took from {name} the models that are granted to everyone."
    ),
    ("user.updated", "password", "changed"): _("{actor} set a new password for {name}."),
    ("workspace.created", "is_invited", True): _("The account {name} was created with an invitation from {actor}."),
    ("workspace.created", "is_admin", True): _("{actor} created the account {name}, as an administrator."),
}
_DERIVED = ("confinement", "last_test", "next_run_at", "pause_reason")
_NAMED_BY_ID = {"lead": "agents.Agent", "members": "agents.Agent", "profile": "agents.Profile"}
_NAMED_BY_ID |= {"model_profile": "agents.Profile", "workspaces": "accounts.Workspace"}
# These events are sent to only one person, but admins may read them because they reveal nothing of a direct chat.
_OPEN_TO_ADMINS = ("token.", "invitation.", "user.", "channel.", "webhook.")


def is_open_to_admins(event: Event) -> bool:
    return event.audience in {log.WORKSPACE, log.STAFF} or event.type.startswith(_OPEN_TO_ADMINS)


def sentence_for(event: Event) -> str:
    # The events of a deleted topic keep only the id and the decision.
    data = event.data if is_open_to_admins(event) or event.audience == log.NOBODY else {}
    old = data.get("was", {})
    news = {field: value for field, value in data.items() if "was" not in data or field in old}
    if event.type == "user.updated" and "was" not in data:
        # The first release stored no old values, so it is unknown which of the fields changed.
        news = {"password": data.get("password")}
    special = {
        field: sentence
        for field, value in news.items()
        if isinstance(value, bool | str) and (sentence := _BY_VALUE.get((event.type, field, value)))
    }
    changes = [_change(field, was, data[field]) for field, was in old.items() if field not in {*special, *_DERIVED}]
    changes += [gettext("{field} was replaced").format(field=_label(field)) for field in data.get("new_secrets", [])]
    sentences = [*special.values()] or [_usual(event)]
    said = " ".join(
        sentence.format(
            actor=event.actor_name, name=_name(event), type=event.type, version=event.data.get("version", "?")
        )
        for sentence in sentences
    )
    return (
        gettext("{sentence} Changes: {changes}.").format(sentence=said, changes=clauses(changes)) if changes else said
    )


def _usual(event: Event) -> Any:
    if event.type == "profile.removed" and event.audience == log.STAFF:
        return _("{actor} removed the model {name}, with its keys.")
    if event.type == "approval.updated" and event.data.get("status") == "answered":
        return _("{actor} answered the question {name}.")
    return SENTENCES.get(event.type, _("{actor} made a change of the type {type}."))


def _name(event: Event) -> str:
    if not is_open_to_admins(event):
        return gettext("(since deleted)") if event.audience == log.NOBODY else gettext("(in a direct chat)")
    if event.data.get("tool"):
        arguments = json.dumps(event.data["arguments"], ensure_ascii=False) if event.data.get("arguments") else ""
        return f"“{one_line(event.data['tool'] + ' ' + arguments, 160)}”"
    name = next((event.data[field] for field in NAMING_FIELDS if event.data.get(field)), str(event.data["id"])[:8])
    return f"“{one_line(str(name), 60)}”"


def _change(field: str, old: Any, new: Any) -> str:
    if field == "tools" and isinstance(new, list):
        old, new = ({tool["name"]: tool["permission"] for tool in tools} for tools in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        usual = gettext("the default")
        keys = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        return clauses(_change(key, old.get(key, usual), new.get(key, usual)) for key in keys) or _label(field)
    return gettext("{field} from {old} to {new}").format(
        field=_label(field), old=_shown(field, old), new=_shown(field, new)
    )


def _label(field: str) -> str:
    """Translates a field's name. Most are already in the translation catalog, as the names of model fields."""
    return gettext(field.replace("_", " "))


def _shown(field: str, value: Any) -> str:
    if isinstance(value, bool):
        return gettext("yes") if value else gettext("no")
    if value in (None, "", []):
        return gettext("none")
    values = [str(one) for one in (value if isinstance(value, list) else [value])]
    if model := _NAMED_BY_ID.get(field):
        rows = apps.get_model(model)._base_manager.filter(id__in=filter(None, map(as_id, values)))
        removed = Event.objects.filter(type="profile.removed", data__id__in=values) if len(rows) < len(values) else []
        names = {one.data["id"]: one.data["name"] for one in removed} | {str(row.id): row.name for row in rows}
        values = [names.get(one, gettext("(since deleted)")) for one in values]
    return f"“{one_line(listed(values), 120)}”"
