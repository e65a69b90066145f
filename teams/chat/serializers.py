from rest_framework import serializers

from artifacts.serializers import ArtifactSerializer
from teams.models import Message, Team, Topic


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
            "edited_at",
            "created_at",
        ]


class MessageSerializer(MessageTextSerializer):
    attachments = ArtifactSerializer(many=True)

    class Meta:
        model = Message
        fields = [*MessageTextSerializer.Meta.fields, "attachments"]
