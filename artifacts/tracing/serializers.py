"""Claims as REST and `yaoyao check --json` give them."""

from typing import get_args

from rest_framework import serializers

from artifacts.tracing.claims import Claim, Excerpt, SourceKind, Status

KINDS, STATUSES, SOURCE_KINDS = ("figure", "quotation"), get_args(Status), get_args(SourceKind)


class CellSerializer(serializers.Serializer[tuple[str, str]]):
    heading = serializers.CharField()
    text = serializers.CharField()

    def to_representation(self, instance: tuple[str, str]) -> dict[str, str]:
        return {"heading": instance[0], "text": instance[1]}


class OperandSerializer(serializers.Serializer[Excerpt]):
    kind = serializers.ChoiceField(SOURCE_KINDS)
    source = serializers.CharField(help_text="A file's path, a page's address, or who wrote a message.")  # type: ignore[assignment]
    file = serializers.CharField(help_text='For a library file: the artifact id of the version that was read, or "".')
    version = serializers.IntegerField(help_text="That version's number, or 0.")
    page = serializers.IntegerField(help_text="Or the slide. 0 if the source has none.")
    sheet = serializers.CharField()
    before = serializers.CharField()
    text = serializers.CharField(help_text="The figure or the words, as the source has them.")
    after = serializers.CharField()
    cells = CellSerializer(many=True, help_text="For a cell: its row's labels, and last the cell itself.")
    method = serializers.CharField(help_text="The query, the expression, the formula or the command.")


class ExcerptSerializer(OperandSerializer):
    inputs = OperandSerializer(many=True, help_text="Where a calculation's numbers are from.")


class ClaimSerializer(serializers.Serializer[Claim]):
    kind = serializers.ChoiceField(KINDS)
    text = serializers.CharField()
    start = serializers.IntegerField(help_text="In characters, from 0.")
    end = serializers.IntegerField()
    status = serializers.ChoiceField(STATUSES)
    source = serializers.CharField(allow_null=True, help_text="The name of what it is traced to.")  # type: ignore[assignment]
    sentence = serializers.CharField()
    reason = serializers.CharField(help_text="Why it is untraced, or what the reviewer said of it.")
    evidence = ExcerptSerializer(allow_null=True)
    nearest = ExcerptSerializer(allow_null=True, help_text="For an untraced one.")


class TraceSerializer(serializers.Serializer):
    claims = ClaimSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField(), help_text="Each source that could not be read.")
