from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from runtimes.manager.models import Grant
from teams.chat.serializers import ReadingSerializer, TeamSerializer, TopicSerializer
from teams.goals.api import GoalEndpoint
from teams.goals.models import Goal
from teams.goals.serializers import GoalSerializer
from teams.models import Approval, Team, Topic, Turn
from teams.overview import inbox, search
from teams.turns.serializers import ApprovalSerializer, TurnSerializer
from yaoyao.accounts.models import User, Workspace
from yaoyao.accounts.serializers import PersonSerializer
from yaoyao.agents.models import Agent, Profile
from yaoyao.agents.serializers import AgentSerializer, ProfileSerializer
from yaoyao.core.db import reread
from yaoyao.events import log
from yaoyao.web.links import public
from yaoyao.web.rest import Endpoint

ENDED_GOALS = 50


class SearchQuery(serializers.Serializer):
    q = serializers.CharField(help_text="Words, a question, or phrases in double quotation marks.")
    kind = serializers.ChoiceField(search.KINDS, required=False, help_text="Default: messages and files.")
    order = serializers.ChoiceField(
        ["best", "newest"],
        required=False,
        help_text="`best` is one ranked page, and the default for the library. `newest` is all with every word.",
    )
    topic = serializers.UUIDField(required=False)
    before = serializers.DateTimeField(required=False)
    limit = serializers.IntegerField(min_value=1, max_value=100, default=search.PAGE_SIZE)


class SearchHitSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(search.KINDS)
    id = serializers.UUIDField(source="subject.id", help_text="The message's, or the artifact's.")
    topic = TopicSerializer(allow_null=True, help_text="Null only with `kind=library`.")
    author_name = serializers.CharField(source="subject.author_name")
    snippet = serializers.CharField()
    number = serializers.IntegerField(allow_null=True, help_text="The message's place in its topic.")
    path = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField(source="subject.created_at")


class SearchPageSerializer(serializers.Serializer):
    is_partial = serializers.BooleanField(help_text="Some new files are not searchable yet.")
    results = SearchHitSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class InboxItemSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="It changes whenever there is something new to tell.")
    kind = serializers.ChoiceField(inbox.KINDS)
    workspace = serializers.UUIDField(source="topic.team.workspace_id")
    topic = TopicSerializer()
    text = serializers.CharField()
    since = serializers.DateTimeField()
    approval = ApprovalSerializer(allow_null=True)
    memory = serializers.UUIDField(source="memory.id", allow_null=True)
    goal = serializers.UUIDField(source="goal.id", allow_null=True)
    status = serializers.ChoiceField(Goal.Status.choices, source="goal.status", allow_null=True)


class InboxQuery(serializers.Serializer):
    everywhere = serializers.BooleanField(
        default=False, help_text="Also list the mentions and alerts from your other workspaces."
    )


class InboxSerializer(serializers.Serializer):
    results = InboxItemSerializer(many=True)
    next = serializers.URLField(allow_null=True, help_text="Always null.")


class SnapshotSerializer(serializers.Serializer):
    last_event = serializers.IntegerField(help_text="Go on with the events after this number.")
    workspace = serializers.UUIDField()
    owner = serializers.IntegerField(help_text="A person's id.")
    modes = serializers.ListField(child=serializers.ChoiceField(Goal.Mode.choices), help_text="Those that it may use.")
    people = PersonSerializer(many=True)
    profiles = ProfileSerializer(many=True)
    agents = AgentSerializer(many=True)
    teams = TeamSerializer(many=True)
    topics = ReadingSerializer(many=True)
    goals = GoalSerializer(many=True, help_text=f"All that are open or stopping, and the newest {ENDED_GOALS} others.")
    turns = TurnSerializer(many=True, help_text="Those that have not ended.")
    approvals = ApprovalSerializer(many=True, help_text="The open ones.")


class Overview(Endpoint):
    @extend_schema(operation_id="search_list", parameters=[SearchQuery], responses=SearchPageSerializer)
    def search(self, request: Request) -> Response:
        """Messages and the newest version of each file, or the library. If nothing has every word, the best matches."""
        query = SearchQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        given = query.validated_data
        kinds = [given["kind"]] if "kind" in given else search.IN_TOPICS
        wanted = search.Search.by(self.actor, given["q"], kinds, given.get("topic"))
        if given.get("order", "best" if kinds == ["library"] else "newest") == "best":
            hits, before = wanted.ranked(given["limit"]), None
        else:
            hits, before = wanted.newest(given["limit"], given.get("before"))
            if not (hits or given.keys() & {"order", "before"}):
                hits = wanted.best(given["limit"])
        more = before and public(replace_query_param(request.build_absolute_uri(), "before", before.isoformat()))
        found = {"results": hits, "next": more, "is_partial": wanted.is_partial}
        return self.respond(lambda: found, SearchPageSerializer)

    @extend_schema(operation_id="inbox_list", parameters=[InboxQuery], responses=InboxSerializer)
    def inbox(self, request: Request) -> Response:
        """What needs you. A mention or a finished goal leaves it once you have read its topic."""
        query = InboxQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        items = inbox.inbox(self.actor, **query.validated_data)
        return self.respond(lambda: {"results": items, "next": None}, InboxSerializer)

    @extend_schema(operation_id="snapshot_retrieve", responses=SnapshotSerializer)
    def snapshot(self, request: Request) -> Response:
        """All that a client needs to begin. Messages and files are read by topic."""
        return self.respond(self._snapshot, SnapshotSerializer)

    def _snapshot(self) -> dict[str, Any]:
        actor, workspace_id = self.actor, self.actor.workspace_id
        # Read this first, so that a change between two of the later reads is also among the events that follow.
        last_event = log.last_seq(workspace_id)
        goals, under_way = GoalEndpoint.queryset.visible_to(actor), Q(status__in=[*Goal.OPEN, Goal.Status.CANCELLING])
        newest = goals.exclude(under_way).order_by("-created_at").values("id")[:ENDED_GOALS]
        withheld = Grant.withheld_from(workspace_id)
        return {
            "last_event": last_event,
            "workspace": workspace_id,
            "owner": reread(Workspace, workspace_id).owner_id,
            "modes": [mode for mode in Goal.Mode.values if mode not in withheld],
            "people": User.objects.filter(workspaces=workspace_id),
            "profiles": Profile.objects.granted_to(workspace_id),
            "agents": Agent.objects.visible_to(actor),
            "teams": Team.objects.visible_to(actor).prefetch_related("members"),
            "topics": Topic.objects.visible_to(actor).as_read_by(actor),
            "goals": goals.filter(under_way | Q(id__in=newest)),
            "turns": Turn.objects.visible_to(actor).live(),
            "approvals": Approval.objects.visible_to(actor)
            .filter(status=Approval.Status.OPEN)
            .select_related("message"),
        }
