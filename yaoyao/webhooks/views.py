from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.web.pages import page, posted, refusals_on, secret_to_show, show_once
from yaoyao.webhooks import actions
from yaoyao.webhooks.models import SUBJECTS, Webhook

PAGE_SIZE = 50


class WebhookForm(forms.Form):
    url = forms.CharField(label=_("URL"), max_length=2000, widget=forms.TextInput({"placeholder": "https://"}))
    events = forms.MultipleChoiceField(
        label=_("What to send"), choices=SUBJECTS, initial=actions.USUAL_EVENTS, widget=forms.CheckboxSelectMultiple
    )


@page
def webhooks(request: HttpRequest, actor: Actor) -> HttpResponse:
    if (form := WebhookForm(posted(request))).is_valid():
        with refusals_on(form):
            _webhook, secret = actions.add_webhook(actor, **form.cleaned_data)
            return show_once(request, secret)
    found = Webhook.objects.visible_to(actor).order_by("created_at")
    return render(
        request, "notifications/webhooks.html", {"form": form, "webhooks": found, "secret": secret_to_show(request)}
    )


@page
def webhook(request: HttpRequest, actor: Actor, webhook_id: UUID) -> HttpResponse:
    found = find(Webhook.objects.visible_to(actor), webhook_id)
    deliveries = Paginator(found.deliveries.order_by("-seq"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "notifications/webhook.html", {"webhook": found, "page": deliveries})
