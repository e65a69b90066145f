from rest_framework import serializers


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
