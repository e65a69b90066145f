from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.accounts import emails
from yaoyao.accounts.forms import EmailForm, OwnEmailForm
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.notifications import actions
from yaoyao.notifications.api import count_a_test
from yaoyao.notifications.models import Channel, Notification
from yaoyao.web.pages import page, refusals_on


class ChatAppForm(forms.Form):
    url = forms.CharField(
        label=gettext_lazy("Webhook URL"),
        max_length=2000,
        widget=forms.TextInput({"placeholder": "https://hooks.slack.com/services/…", "autocomplete": "off"}),
        help_text=gettext_lazy(
            "Paste the webhook URL from Slack, Feishu, DingTalk, WeCom or Discord, or an Apprise URL such as "
            "tgram://BOT_TOKEN/CHAT_ID. Choose a chat that only you read: notices of your direct chats go there too."
        ),
    )


@page
def notifications(request: HttpRequest, actor: Actor) -> HttpResponse:
    user, sent = cast(User, request.user), request.POST.get("form")
    app = ChatAppForm(request.POST if sent == "app" else None)
    email = (OwnEmailForm if emails.has_a_password(user) else EmailForm)(request.POST if sent == "email" else None)
    if app.is_valid():
        count_a_test(user.pk)
        with refusals_on(app):
            actions.add_channel(user, kind=Channel.Kind.APP, **app.cleaned_data)
            return redirect("notifications")
    if email.is_valid():
        with refusals_on(email):
            emails.ask_to_confirm(request, user, **email.cleaned_data)
            messages.success(request, _("Open the link that was sent to {email}.").format(**email.cleaned_data))
            return redirect("notifications")
    channels = list(user.channels.order_by("created_at"))
    context = {
        "channels": channels,
        "kinds": Notification.Kind.choices,
        "app": app,
        "email": email,
        "sends_email": bool(settings.EMAIL_URL),
        "has_email_channel": any(one.kind == Channel.Kind.EMAIL for one in channels),
    }
    return render(request, "notifications/channels.html", context)


@page
def confirm_email(request: HttpRequest, actor: Actor, secret: str) -> HttpResponse:
    user = cast(User, request.user)
    emails.confirm_address(user, secret)
    actions.add_channel(user, kind=Channel.Kind.EMAIL)
    messages.success(request, _("Your address is confirmed."))
    return redirect("notifications")
