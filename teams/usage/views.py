from dataclasses import asdict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from runtimes.backends.pricing import set_monthly_budget
from teams.usage.budgets import Spending
from teams.usage.forms import BudgetForm
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden
from yaoyao.web.pages import page, posted, refusals_on


@page
def this_month(request: HttpRequest, actor: Actor) -> HttpResponse:
    spending = Spending.this_month(actor.workspace_id)
    form = BudgetForm(posted(request), initial=asdict(spending.budget))
    if form.is_bound and not actor.is_staff:
        raise Forbidden
    if form.is_valid():
        with refusals_on(form):
            set_monthly_budget(actor, **form.cleaned_data)
            messages.success(request, _("The budget is saved. Press Continue on any goal that waits for it."))
            return redirect("usage")
    return render(request, "teams/usage.html", {"spending": spending, "form": form})
