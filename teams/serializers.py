from rest_framework import serializers

from artifacts.serializers import ArtifactSerializer
from teams.models import Approval, Message, Team, Topic, Turn


class TeamSerializer(serializers.ModelSerializer[Team]):
    class Meta:
        model = Team
        fields = ["id", "name", "rules", "members", "lead", "is_direct", "archived", "default_topic", "created_at"]


class TopicSerializer(serializers.ModelSerializer[Topic]):
    class Meta:
        model = Topic
        fields = ["id", "team", "title", "archived", "created_at"]


class MarkSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="The topic's.")
    read_through = serializers.IntegerField(help_text="The number of the last message that you have seen.")


class ReadingSerializer(TopicSerializer):
    last_message = serializers.IntegerField(help_text="Its number. A topic is unread while this is above read_through.")
    last_message_at = serializers.DateTimeField()
    read_through = serializers.IntegerField()

    class Meta:
        model = Topic
        fields = [*TopicSerializer.Meta.fields, "last_message", "last_message_at", "read_through"]


class AuthorSerializer(serializers.Serializer[Message]):
    kind = serializers.ChoiceField(Message.AuthorKind.choices, source="author_kind")
    id = serializers.CharField(source="author_id")
    name = serializers.CharField(source="author_name")


class MessageTextSerializer(serializers.ModelSerializer[Message]):
    author = AuthorSerializer(source="*")
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Message
        fields = [
            "id",
            "topic",
            "number",
            "kind",
            "status",
            "author",
            "text",
            "detail",
            "outcome",
            "notes",
            "reasoning",
            "quote",
            "turn",
            "task",
            "created_at",
        ]


class MessageSerializer(MessageTextSerializer):
    attachments = ArtifactSerializer(many=True)

    class Meta:
        model = Message
        fields = [*MessageTextSerializer.Meta.fields, "attachments"]


class UsageSerializer(serializers.Serializer):
    model_calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    total_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField(help_text="The part of the input that was read from a prompt cache.")
    aborted_tokens = serializers.IntegerField(help_text="An estimate, for calls that were stopped or broke off.")
    uncached_tokens = serializers.IntegerField(help_text="The rest of the total.")
    budget_tokens = serializers.IntegerField(help_text="What a budget counts: a cached token is a tenth of one.")
    cached_cost_usd = serializers.FloatField(help_text="This and the next two cover the calls with a known price.")
    aborted_cost_usd = serializers.FloatField()
    uncached_cost_usd = serializers.FloatField()
    cost_usd = serializers.FloatField(allow_null=True, help_text="Null if the price of any call is unknown.")


class AgentUsageSerializer(serializers.Serializer):
    agent = serializers.UUIDField(allow_null=True)
    name = serializers.CharField()
    usage = UsageSerializer()


class BudgetSerializer(serializers.Serializer):
    tokens = serializers.IntegerField(allow_null=True)
    cost_usd = serializers.FloatField(allow_null=True)


class SpendingSerializer(serializers.Serializer):
    usage = UsageSerializer()
    budget = BudgetSerializer()
    agents = AgentUsageSerializer(many=True)


class TurnSerializer(serializers.ModelSerializer[Turn]):
    usage = UsageSerializer()

    class Meta:
        model = Turn
        fields = [
            "id",
            "topic",
            "agent",
            "kind",
            "state",
            "error",
            "goal",
            "assignment",
            "lost_leases",
            "usage",
            "created_at",
        ]


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    topic = serializers.UUIDField(source="message.topic_id")
    asked_by = serializers.CharField(source="message.author_name")
    question = serializers.CharField(source="message.text")
    options = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Approval
        fields = [
            "id",
            "kind",
            "status",
            "topic",
            "message",
            "asked_by",
            "question",
            "options",
            "tool",
            "arguments",
            "decision",
            "answer",
            "answered_by",
            "created_at",
        ]
