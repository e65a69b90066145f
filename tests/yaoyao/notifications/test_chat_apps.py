import json

import pytest

from tests.support.site import Site
from yaoyao.core.errors import Invalid
from yaoyao.core.mail import NotSent
from yaoyao.notifications.channels import chat_apps


@pytest.mark.system
@pytest.mark.postgres_is_enough
def test_a_mention_reaches_a_chat_app_as_text(office, colleague, receiver, clock):
    receiver.serve("/hooks/abc123", "ok")
    assert office.post("channels", kind="app", url=f"mmost://{receiver.host}/abc123")["name"] == "Mattermost"
    colleague.say("@ada @channel <!everyone> \\[Pay\\](x) report_v2")
    office.wait(clock, 21)
    words, link = json.loads(receiver.requests[0][3])["text"].rsplit("\n", 1)
    assert words.startswith("eve mentioned you: General\n＠ada ＠channel ＜!everyone＞")
    assert words.endswith("report_v2")
    assert not set(words) & set("@<>[]*")
    assert link.endswith(f"/topics/{office.topic}?at=1")


@pytest.mark.parametrize(
    "url",
    [
        "syslog://",
        "dbus://",
        "file:///etc/passwd",
        "mailto://127.0.0.1",
        "http://127.0.0.1/hook",
        "slack://a/b/c?template=/etc/passwd",
        "json://127.0.0.1/?x=1;format=html",
        "jsons://127.0.0.1/?=1&verify=no",
        "ntfy://topic?%61ttach=/etc/passwd",
    ],
)
def test_a_scheme_or_an_option_that_reaches_the_local_machine_is_refused(url):
    with pytest.raises(Invalid) as refusal:
        chat_apps.checked(url)
    assert refusal.value.details == {"field": "url"}


@pytest.mark.system
def test_apprise_obeys_the_guard_on_private_hosts(receiver):
    with Site() as unlisted:
        with pytest.raises(Invalid, match="private address"):
            chat_apps.checked(f"json://{unlisted.host}/")
        with pytest.raises(NotSent, match="private address"):
            chat_apps.send(f"json://{unlisted.host}/", [("Hello", "")])
        receiver.serve("/moved", "", status=307, Location=unlisted.url)
        with pytest.raises(NotSent):
            chat_apps.send(f"json://{receiver.host}/moved", [("Hello", "")])
        assert (len(receiver.requests), unlisted.requests) == (1, [])


@pytest.mark.system
@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("https://hooks.slack.com/services/T0AAAAAAA/B0BBBBBBB/cccccccccccccccccccccccc", "Slack"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/abc123-def", "Feishu"),
        ("https://oapi.dingtalk.com/robot/send?access_token=abc123", "DingTalk"),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=abc-123", "WeCom Bot"),
        ("tgram://123456789:abcdefg_hijklmnop/12315544", "Telegram"),
    ],
)
def test_the_url_that_a_service_gives_is_recognised_without_contacting_it(url, service):
    assert chat_apps.checked(url)[1] == service


@pytest.mark.system
def test_a_message_fits_the_apps_limit_and_a_refusal_in_the_body_is_a_failure(receiver):
    receiver.serve("/hooks/abc123", '{"errcode": 93000, "errmsg": "invalid webhook url"}')
    with pytest.raises(NotSent):
        chat_apps.send(
            f"mmost://{receiver.host}/abc123", [("周" * 450, f"http://link/{number}") for number in range(5)]
        )
    text = json.loads(receiver.requests[0][3])["text"]
    assert (len(text.encode()) <= 4000, text.count("http://link/")) == (True, 5)
