"""Chat apps, through Apprise.

Apprise runs in a child process, where every connection can be held to the guard on private hosts.
"""

import logging
import os
import re
import socket
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies_environment

from django.conf import settings
from django.utils.translation import gettext as _

from yaoyao.core import private_hosts
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.mail import NotSent
from yaoyao.core.text import clipped, size_of
from yaoyao.process.isolation import isolated, start_clock

# All of these speak HTTP. Apprise has others that reach the local machine, such as its desktop and its system log.
SCHEMES = {
    *("slack", "discord", "tgram", "gchat", "workflow", "workflows", "zulip", "feishu", "lark", "dingtalk", "wecombot"),
    *("mmost", "mmosts", "rocket", "rockets", "matrix", "matrixs", "ntfy", "ntfys", "gotify", "gotifys", "pover"),
    *("bark", "barks", "schan", "pushplus", "pushdeer", "pushdeers", "json", "jsons"),
}
# Other options can read a local file, turn off TLS checks, or have the text read as markup.
OPTIONS = {
    *("token", "key", "access_token", "secret", "to", "channel", "topic", "thread", "threadkey", "mode", "priority"),
    *("user", "botname", "api-version", "sp", "sv", "sig"),
}
# The services' own webhook URLs that Apprise does not recognise.
_NATIVE = {
    r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?": r"feishu://\1",
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)": r"dingtalk://\1",
}
# Each app has its own markup and its own escapes. These look-alikes mean nothing in any of them.
_INERT = str.maketrans("<>@[]*~`|#\\", "＜＞＠［］＊～｀｜＃＼")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


def checked(url: str) -> tuple[str, str]:
    """The URL as it is stored, and the name of its service."""
    url = url.strip()
    for pattern, replacement in _NATIVE.items():
        url = re.sub(f"^{pattern}$", replacement, url)
    if url.partition("://")[0].lower() not in {*SCHEMES, "https"}:
        raise _unknown()
    options = parse_qsl(url.partition("?")[2].replace(";", "&"), keep_blank_values=True)
    if refused := [name for name, _value in options if name.lower() not in OPTIONS]:
        raise Invalid(_("The option “{name}” is not allowed in this URL.").format(name=refused[0][:40]), field="url")
    return url, isolated(_name_of_service, url, _network())


def send(url: str, lines: Sequence[tuple[str, str]]) -> None:
    inert = [(_EMPHASIS.sub("＿", words.translate(_INERT)), link) for words, link in lines]
    isolated(_notify, url, inert, _network())


def _network() -> dict[str, Any]:
    return {
        "listed": settings.NOTIFY_PRIVATE_HOSTS,
        "proxies": getproxies_environment(),
        "has_fake_addresses": settings.PROXY_GIVES_FAKE_ADDRESSES,
        "certificates": os.environ.get("SSL_CERT_FILE", ""),
    }


def _unknown() -> Invalid:
    message = _(
        "That is not a known webhook URL. For a server of your own, use an Apprise URL such as mmosts://HOST/TOKEN."
    )
    return Invalid(message, field="url")


# The rest runs in the child process.


def _name_of_service(url: str, network: dict[str, Any]) -> str:
    refused = _guard_connections(**network)
    service = _service(url)
    # A hosted service has a token in this place, and a fixed host of its own.
    if any("{host}" in template for template in service.templates) and getattr(service, "mode", "") != "cloud":
        try:
            socket.getaddrinfo(service.host, service.port or (443 if service.secure else 80))
        except (OSError, ValueError):
            why = str(private_hosts.NOT_FOR_NOTIFICATIONS) if refused else _("No host of that name was found.")
            raise Invalid(why, field="url") from None
    return str(service.service_name)


def _notify(url: str, lines: Sequence[tuple[str, str]], network: dict[str, Any]) -> None:
    import apprise

    refused = _guard_connections(**network)
    service = _service(url)
    service.socket_connect_timeout = service.socket_read_timeout = limits.send_seconds
    # An app refuses a message that is too long. Some count bytes, and the links must stay whole.
    room = (service.body_maxlen - sum(size_of(link) + 3 for _words, link in lines)) // len(lines)
    text = "\n\n".join(f"{clipped(words, max(room, 0))}\n{link}" for words, link in lines)
    start_clock(2)
    if not apprise.Apprise(service).notify(text, body_format=apprise.NotifyFormat.TEXT):
        why = _("{name} did not take the message. Check the URL.").format(name=service.service_name)
        raise NotSent(str(private_hosts.NOT_FOR_NOTIFICATIONS) if refused else why)


def _service(url: str) -> Any:
    import apprise

    logging.disable()  # Apprise would log the URL's secrets.
    asset = apprise.AppriseAsset(allow_templates=False, http_redirects=False, async_mode=False)
    asset.app_id, asset.app_url, asset.image_url_mask, asset.image_url_logo = "Yaoyao", "", "", ""
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None or service.url().partition("://")[0] not in SCHEMES:
        raise _unknown()
    return service


def _guard_connections(listed: list[str], proxies: dict[str, str], has_fake_addresses: bool, certificates: str) -> list:
    """From now on, a name resolves only to allowed addresses. Returns a list that records each refusal."""
    from requests.adapters import HTTPAdapter

    settings.PROXY_GIVES_FAKE_ADDRESSES = has_fake_addresses
    os.environ |= {f"{scheme}_proxy": proxy for scheme, proxy in proxies.items()} | {"NETRC": os.devnull}
    os.environ |= {"REQUESTS_CA_BUNDLE": certificates} if certificates else {}
    own = [urlsplit(one if "//" in one else f"//{one}").netloc.rpartition("@")[2] for one in _servers_in(proxies)]
    look_up, send_request, refused = socket.getaddrinfo, HTTPAdapter.send, []

    def guarded(host: str, port: int, *arguments: Any, trusted: Sequence[str] = (*listed, *own), **options: Any) -> Any:
        found = look_up(host, port, *arguments, **options)
        is_listed = private_hosts.is_listed(f"//{f'[{host}]' if ':' in host else host}:{port}", trusted)
        try:
            private_hosts.first_if_allowed(found, may_be_private=is_listed)
        except private_hosts.NotPublic as refusal:
            refused.append(refusal)
            raise socket.gaierror from None
        return found

    def send_if_allowed(adapter: HTTPAdapter, request: Any, *arguments: Any, **options: Any) -> Any:
        # Through a proxy, the target's name would otherwise never be looked up here.
        target = urlsplit(request.url)
        guarded(target.hostname, target.port or (443 if target.scheme == "https" else 80), trusted=listed)
        return _with_true_status(send_request(adapter, request, *arguments, **options))

    socket.getaddrinfo, HTTPAdapter.send = guarded, send_if_allowed  # type: ignore[assignment, method-assign]
    return refused


def _with_true_status(response: Any) -> Any:
    """DingTalk and WeCom refuse a message with HTTP 200 and an `errcode`, which Apprise takes for success."""
    if re.match(rb'\s*\{[^{}]*"errcode"\s*:\s*-?[1-9]', response.content[:1000]):
        response.status_code = 400
    return response


def _servers_in(proxies: dict[str, str]) -> list[str]:
    return [proxy for scheme, proxy in proxies.items() if scheme != "no"]
