import gettext
import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib import admin
from django.utils import translation

from tests.support.model import REVIEWER, assign, checked, finish, ruling, write
from tests.support.office import Office
from tests.support.services import ROOT
from yaoyao.core.text import CJK

COMPILED = "yaoyao/locale/zh_Hans/LC_MESSAGES/django.mo"
FIELD = re.compile(r"\{[^{}]*\}|%\(\w+\)s|%%")
ENGLISH = re.compile(r"\b[A-Za-z][a-z]* [a-z]+\b")
# What a person types as it stands, the names of time zones, and the composer's raw output.
LITERALS = re.compile(r"python3 -m pytest|whole number|uvx mcp|(Africa|America|Europe)/.*|Team of \d.*")


def catalog(root):
    with (root / COMPILED).open("rb") as file:
        return {source: text for source, text in gettext.GNUTranslations(file)._catalog.items() if source}


def english_in(page):
    markup = re.sub(r"<(script|pre|code|textarea)\b.*?</\1>", "", page, flags=re.S)
    labels = re.findall(r'\b(?:aria-label|title|placeholder|alt|data-confirm|data-busy)="([^"]*)"', markup)
    text = html.unescape("\n".join([re.sub(r"<[^>]*>", "\n", markup), *labels]))
    return set(ENGLISH.findall(LITERALS.sub("", text)))


def speak(office, language):
    office.client.defaults["HTTP_ACCEPT_LANGUAGE"] = language


def work(office):
    """As a worker, which has no request to take a language from."""
    translation.deactivate()
    return office.outcome()


@pytest.fixture
def chinese(profile):
    """An admin whose browser asks for Chinese from the start."""

    class Chinese(Office):
        def furnish(self):
            speak(self, "zh-CN,zh;q=0.9")
            super().furnish()

    return Chinese("小艾", is_admin=True)


@pytest.fixture
def delivered(chinese, model):
    criterion = {**checked("报告.md", contains=["成本", "风险"]), "text": "内容齐全"}
    task = assign("撰稿人", "初稿", criterion)
    task.arguments["brief"] = "写初稿"
    model.will("负责人", task, "已分派", finish(result="写好了"))
    model.will("撰稿人", write("报告.md", "草稿"), "好了", write("报告.md", "成本与风险"), "改好了")
    model.always("负责人", "好的")
    model.always(REVIEWER, ruling("met", "符合要求"))
    chinese.deliver("写一份报告", criterion)
    return work(chinese)


def test_the_committed_catalog_is_current_complete_and_compiled(tmp_path):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    for name in ("yaoyao", "artifacts", "teams", "runtimes", "templates"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Makefile", "manage.py"):
        shutil.copy(ROOT / name, tmp_path)
    command = ["make", "--old-file", ".venv/.dev", "messages", f"BIN={Path(sys.executable).parent}"]
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "yaoyao.settings", "LC_ALL": "C"}
    made = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    assert not re.search("fuzzy|untranslated", made.stderr), "Run `make messages`, translate, and run it again"
    assert catalog(tmp_path) == catalog(ROOT), "Run `make messages`"


def test_every_translation_keeps_its_fields():
    for source, text in catalog(ROOT).items():
        singular = source[0] if isinstance(source, tuple) else source
        assert sorted(FIELD.findall(text)) == sorted(FIELD.findall(singular)), source


def test_a_message_that_names_a_button_uses_its_label():
    texts = catalog(ROOT)
    for button in ("Continue", "Deliver", "Delivery", "Models", "Usage"):
        for source, text in texts.items():
            if isinstance(source, str) and re.search(rf"(then|[Pp]ress|Use|on|with|under) {button}\b", source):
                assert f"“{texts[button]}”" in text, source


def test_a_goal_is_told_in_chinese_from_start_to_finish(chinese, delivered):
    assert (delivered["status"], delivered["reason"]) == (
        "completed",
        "2 项要求均已满足：1 项经服务器检查、1 项经评审员确认。",
    )
    notices = [one["text"] for one in chinese.messages(kind="notice")]
    assert "“初稿”已退回给 撰稿人。服务器检查未通过：报告.md 未包含“成本”、“风险”。" in notices
    (card,) = chinese.messages(kind="result")
    assert card["text"] == f"已完成。{delivered['reason']}"
    assert not english_in("\n".join(notices + card["notes"]))
    assert (
        f"<p>{delivered['reason']}</p>"
        in chinese.browser().get(f"/topics/{chinese.topic}", HTTP_ACCEPT_LANGUAGE="zh").text
    )


def test_a_check_in_a_child_process_speaks_chinese_too(chinese, model):
    model.will("负责人", write("a.json", "[]"), finish())
    chinese.deliver("写数据", checked("a.json", json_schema={"type": "object"}))
    assert "a.json 不符合 Schema" in work(chinese)["criteria"][0]["detail"]


def test_refusals_are_chinese_and_keep_their_codes(chinese):
    refusal = chinese.refused("POST", f"topics/{chinese.topic}/messages", text="字" * 32_001)
    assert refusal["code"] == "limit_exceeded"
    assert refusal["message"] == "消息的字符过多：限制为 32,000（YAOYAO_MAX_MESSAGE_CHARS）。"
    assert chinese.refused("POST", "agents")["message"] == "“name”为空，请填写后重试。"


def test_no_page_and_no_admin_page_has_english_left(chinese, delivered, profile):
    chinese.post("invitations")
    chinese.post("patterns", name="我们的", pattern="Flutter")
    chinese.post("teams/from-requirements", text="开发一个应用")
    paths = [f"/topics/{chinese.topic}", f"/{chinese.goal_path}/criteria", f"/files/{delivered['artifacts'][0]['id']}"]
    paths += ["/agents", "/models", "/models/new", f"/models/{profile.id}", "/account", "/teams/new", "/patterns"]
    paths += ["/inbox", "/goals", "/search?q=报告", "/people", "/usage", "/nowhere", "/admin/"]
    for kind in ("standards", "memories"):
        paths += [f"/{kind}", f"/{kind}/{chinese.post(kind, text='不要说“赋能”')['id']}"]
    chinese.add_to_library("价格.txt", "价格", folder="资料")
    paths += ["/library", "/library?folder=资料", "/instructions", "/skills/new"]
    paths += [f"/admin/accounts/user/{chinese.user.pk}/password/", "/admin/accounts/user/add/"]
    browser = chinese.browser()
    request = browser.get("/admin/").wsgi_request
    for one, its_admin in admin.site._registry.items():
        listing = f"/admin/{one._meta.app_label}/{one._meta.model_name}/"
        paths += [listing, *(f"{listing}{row.pk}/change/" for row in its_admin.get_queryset(request)[:1])]
    pages = {path: browser.get(path, HTTP_ACCEPT_LANGUAGE="zh-CN") for path in paths}
    assert [path for path, page in pages.items() if page.status_code != 200] == ["/nowhere"]
    left = {words: path for path, page in pages.items() for words in english_in(page.text)}
    assert not left, str(left)

    label = re.compile(r'<label[^>]*>([^<]+)|<th scope="col".*?<(?:a|span)\b[^>]*>([^<]+)|<caption>.*?>([^<]+)', re.S)
    labels = {
        "".join(found).strip(" \n:：") for path in paths if "admin" in path for found in label.findall(pages[path].text)
    }
    assert {one for one in labels if not re.search(f"[{CJK}]", one)} <= {"", "Agent", "SHA-256", "URL", "Webhook"}


def test_a_saved_language_comes_before_the_browsers(office):
    for saved, header, heading in [
        ("zh-hans", "en", "修改密码"),
        ("en", "zh-CN", "Change password"),
        ("", "zh-CN", "修改密码"),
    ]:
        office.patch("me", language=saved)
        speak(office, header)
        assert heading in office.browser().get("/account", HTTP_ACCEPT_LANGUAGE=header).text
        assert office.refused("POST", "agents", name="all")["message"].isascii() == heading.isascii()


@pytest.mark.parametrize(
    ("first", "last", "reason"), [("en", "zh-CN", "2 项要求"), ("zh-CN", "en", "Both requirements")]
)
def test_background_work_uses_the_language_of_whoever_last_wrote(office, model, first, last, reason):
    speak(office, first)
    office.say("Hello")
    office.work()
    model.will("Lead", write("a.md", "text"), finish())
    speak(office, last)
    office.deliver("Report", checked("a.md"))
    assert work(office)["reason"].startswith(reason)
