from decimal import Decimal

from django import forms
from django.utils.translation import gettext_lazy as _

from yaoyao.web.forms import MergingForm


class BudgetForm(MergingForm, forms.Form):
    tokens = forms.IntegerField(label=_("Tokens a month"), required=False, min_value=1, max_value=10**15)
    cost_usd = forms.DecimalField(
        label=_("US dollars a month"), required=False, min_value=Decimal("0.0001"), max_digits=12, decimal_places=4
    )
