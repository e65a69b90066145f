"""What the OpenAPI schema says of events. `Event` stays open, so that a client outlives newer types."""

from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from rest_framework import serializers
from rest_framework.generics import GenericAPIView

from artifacts.library.serializers import LibraryFileSerializer
from artifacts.serializers import ArtifactSerializer, OfficeTemplateSerializer
from artifacts.skills.serializers import SkillSerializer
from runtimes.manager.serializers import DeploymentEventSerializer
from teams.chat import serializers as chats
from teams.goals.serializers import AssignmentSerializer, GoalEventSerializer, VerdictSerializer
from teams.knowledge.serializers import MemorySerializer, StandardSerializer
from teams.routines.serializers import RoutineRunSerializer, RoutineSerializer
from teams.staffing.serializers import ClassificationSerializer, KeywordSerializer, PatternSerializer
from teams.turns.serializers import ApprovalSerializer, TurnSerializer
from teams.usage.serializers import UsageSerializer
from yaoyao.accounts.serializers import ApiTokenSerializer, InvitationSerializer, PersonSerializer
from yaoyao.agents import serializers as agents
from yaoyao.notifications.serializers import ChannelSerializer
from yaoyao.sso.serializers import ProviderSerializer
from yaoyao.web.schema import ErrorSerializer
from yaoyao.webhooks.serializers import WebhookSerializer

Schema = dict[str, Any]

TEXT, FLAG, NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
ID = {"type": "string", "format": "uuid"}
WAS = {"type": "object", "additionalProperties": {}, "description": "The old values of what changed."}


def describe_events(result: Schema, generator: SchemaGenerator, **kwargs: Any) -> Schema:
    """A hook of drf-spectacular. No route returns these components, so nothing else would add them."""
    inspector = AutoSchema()
    inspector.view = GenericAPIView(request=None, format_kwarg=None)
    inspector.method, inspector.registry = "GET", generator.registry

    def add(name: str, schema: Schema) -> Schema:
        component = ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name)
        generator.registry.register_on_missing(component)
        return dict(component.ref)

    def frame(type: str, data: Schema, suffix: str, **numbers: Schema) -> Schema:
        name = type.title().replace(".", "").replace("_", "") + suffix
        return add(name, _object(**numbers, type={**TEXT, "pattern": f"^{type.replace('.', '[.]')}$"}, data=data))

    known = {type: frame(type, data, "Event", seq=NUMBER, prev=NUMBER) for type, data in _data(inspector).items()}
    mapping = {type: reference["$ref"] for type, reference in known.items()}
    union = {"oneOf": list(known.values()), "discriminator": {"propertyName": "type", "mapping": mapping}}
    add("KnownEvent", {"description": "The types of `Event` that this server sends. More may come.", **union})

    offset = {**NUMBER, "description": "Where the text goes in the message, in UTF-8 bytes."}
    frames = [
        {"$ref": "#/components/schemas/Event"},
        frame("message.delta", _object(id=ID, offset=offset, text=TEXT), "Frame"),
        frame("turn.acting", _object(id=ID, topic=ID, tool=TEXT, subject=TEXT), "Frame"),
        frame("resync", inspector.resolve_serializer(ErrorSerializer, "response").ref, "Frame"),
        add("OtherFrame", _object(type=TEXT, data={"type": "object", "additionalProperties": {}})),
    ]
    add("SocketFrame", {"description": "What /ws/v1/events sends. Ignore types that you do not know.", "anyOf": frames})
    return {**result, "components": generator.registry.build({})}


def _data(inspector: AutoSchema) -> dict[str, Schema]:
    def shown(serializer: type[serializers.Serializer]) -> Schema:
        return dict(inspector.resolve_serializer(serializer, "response").ref)

    def fields(serializer: type[serializers.Serializer], **more: Schema) -> Schema:
        return {**inspector._map_serializer(serializer, "response")["properties"], **more}

    def updated(serializer: type[serializers.Serializer]) -> Schema:
        return _object({"was": WAS}, **fields(serializer))

    named = _object(id=ID, name=TEXT)
    goal_changes = ("created", "updated", "revised", "resumed", "confirmed", "finished", "waived")
    attachments = {"type": "array", "items": shown(ArtifactSerializer)}
    user: Schema = {"is_active": FLAG, "is_admin": FLAG, "password": TEXT, "language": TEXT, "time_zone": TEXT}
    user |= {"gets_shared_profiles": FLAG, "email": TEXT, "was": WAS}
    saved = {
        "was": WAS,
        "new_secrets": {"type": "array", "items": TEXT, "description": "The secrets that were replaced."},
    }
    budget = {"tokens": {**NUMBER, "nullable": True}, "cost_usd": {**TEXT, "format": "decimal", "nullable": True}}
    return {
        "agent.created": shown(agents.AgentSerializer),
        "agent.updated": updated(agents.AgentSerializer),
        "approval.created": shown(ApprovalSerializer),
        "approval.updated": shown(ApprovalSerializer),
        "artifact.created": _object(**fields(ArtifactSerializer, topic=ID)),
        "artifact.removed": _object(id=ID, topic=ID, path=TEXT, version=NUMBER),
        "assignment.updated": _object(**fields(AssignmentSerializer, topic=ID)),
        "budget.alert": _object(id=ID, of={**TEXT, "description": "`goal` or `month`."}, text=TEXT),
        "budget.updated": _object(id=ID, name=TEXT, was=WAS, **budget),
        "channel.removed": named,
        "channel.saved": updated(ChannelSerializer),
        "classification.created": shown(ClassificationSerializer),
        "deployment.created": _object(**fields(DeploymentEventSerializer, id=ID, topic=ID)),
        "deployment.updated": _object(fields(DeploymentEventSerializer), id=ID, topic=ID),
        **{f"goal.{change}": shown(GoalEventSerializer) for change in goal_changes},
        "goal.usage": _object(id=ID, topic=ID, usage=shown(UsageSerializer)),
        "identity.linked": named,
        "identity.unlinked": named,
        "instructions.saved": _object(id=ID, name=TEXT, text=TEXT, was=WAS),
        "invitation.created": shown(InvitationSerializer),
        "invitation.removed": _object({"note": TEXT, "was_used": FLAG}, id=ID),
        "keyword.removed": named,
        "keyword.saved": updated(KeywordSerializer),
        "library_file.removed": _object(id=ID, path=TEXT),
        "library_file.saved": shown(LibraryFileSerializer),
        "mark.saved": shown(chats.MarkSerializer),
        "memory.removed": _object(id=ID),
        "memory.saved": updated(MemorySerializer),
        "message.created": shown(chats.MessageSerializer),
        "message.updated": _object({"attachments": attachments}, **fields(chats.MessageTextSerializer)),
        "pattern.removed": named,
        "pattern.saved": updated(PatternSerializer),
        "person.joined": shown(PersonSerializer),
        "person.removed": shown(PersonSerializer),
        "profile.removed": named,
        "profile.saved": _object(fields(agents.ProfileSettingsSerializer, **saved), **fields(agents.ProfileSerializer)),
        "reviewer.saved": _object({"was": WAS}, id=ID, name=TEXT, profile={**ID, "nullable": True}),
        "routine_run.created": _object(**fields(RoutineRunSerializer, name=TEXT)),
        "routine.removed": named,
        "routine_run.ended": _object(**fields(RoutineRunSerializer, name=TEXT)),
        "routine.saved": updated(RoutineSerializer),
        "runtime.saved": _object(
            {"was": WAS}, id=ID, name=TEXT, for_everyone=FLAG, workspaces={"type": "array", "items": ID}
        ),
        "skill.removed": named,
        "skill.saved": shown(SkillSerializer),
        "sso.removed": named,
        "sso.saved": _object(saved, **fields(ProviderSerializer)),
        "standard.removed": _object(id=ID, text=TEXT),
        "standard.saved": updated(StandardSerializer),
        "template.removed": named,
        "template.saved": shown(OfficeTemplateSerializer),
        "team.created": shown(chats.TeamSerializer),
        "team.updated": updated(chats.TeamSerializer),
        "tier.overridden": _object(id=TEXT, name=TEXT, tier=TEXT, was=WAS),
        "token.created": _object(fields(ApiTokenSerializer), id=ID, name=TEXT),
        "token.removed": _object({"name": TEXT}, id=ID),
        "tool_server.removed": named,
        "tool_server.saved": _object(saved, **fields(agents.ToolServerSerializer)),
        "topic.created": shown(chats.TopicSerializer),
        "topic.removed": _object(id=ID, team=ID, title=TEXT),
        "topic.updated": updated(chats.TopicSerializer),
        "turn.updated": shown(TurnSerializer),
        "user.signed_in": _object(id=NUMBER, name=TEXT),
        "user.updated": _object(user, id=NUMBER, name=TEXT),
        "verdict.created": shown(VerdictSerializer),
        "verdict.updated": shown(VerdictSerializer),
        "webhook.removed": _object(id=ID, host=TEXT),
        "webhook.saved": updated(WebhookSerializer),
        "workspace.created": _object({"is_admin": FLAG, "is_invited": FLAG}, id=ID, name=TEXT),
    }


def _object(optional: Schema | None = None, /, **required: Schema) -> Schema:
    return {"type": "object", "properties": {**(optional or {}), **required}, "required": list(required)}
