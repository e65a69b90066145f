from decimal import Decimal

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runtimes.backends.pricing import set_monthly_budget
from teams.usage.budgets import Spending
from teams.usage.serializers import SpendingSerializer
from yaoyao.web.rest import Body, Endpoint


class BudgetBody(Body):
    tokens = serializers.IntegerField(min_value=1, max_value=10**15, required=False, allow_null=True)
    cost_usd = serializers.DecimalField(12, 4, min_value=Decimal("0.0001"), required=False, allow_null=True)


class MonthlySpending(Endpoint):
    serializer_class = SpendingSerializer

    def retrieve(self, request: Request) -> Response:
        """What the workspace has used in this calendar month (UTC)."""
        return self.respond(lambda: Spending.this_month(self.actor.workspace_id))

    @extend_schema(request=BudgetBody)
    def update(self, request: Request) -> Response:
        """Set the monthly budget, as an admin. A part that is left out or null has no limit."""
        body = self.body(BudgetBody)
        return self.respond(lambda: Spending.this_month(set_monthly_budget(self.actor, **body).id))
