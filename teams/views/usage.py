from dataclasses import asdict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from teams.budgets import Spending
from teams.forms import BudgetForm
from yaoyao.accounts.actions.users import set_monthly_budget
from yaoyao.core.actors import Actor
from yaoyao.web.pages import page, posted


@page
def this_month(request: HttpRequest, actor: Actor) -> HttpResponse:
    spending = Spending.this_month(actor.workspace_id)
    form = BudgetForm(posted(request), initial=asdict(spending.budget))
    if form.is_valid():
        set_monthly_budget(actor, **form.cleaned_data)
        messages.success(request, _("The budget is saved. Press Continue on any goal that waits for it."))
        return redirect("usage")
    return render(request, "teams/usage.html", {"spending": spending, "form": form})
