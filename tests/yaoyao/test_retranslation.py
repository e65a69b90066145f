"""Showing a stored notice in its reader's language."""

import re
from collections import defaultdict

import pytest
from django.utils import translation

from yaoyao.core.retranslation import CATALOG, retranslated


def shown(text, language, **options):
    with translation.override(language):
        return retranslated(text, **options)


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("“Stopped” passed the server's checks.", "“Stopped”通过了服务器检查。"),
        ("Acceptance criteria", "验收要求"),
        ("The nearest is 7,894, in s.csv (Quay, revenue).", "最接近的是 7,894，在 s.csv 中（Quay, revenue）。"),
        ("7 figures traced", "7 个数字已溯源"),
        ("1 figure traced", "1 个数字已溯源"),
        ("Writer continued the goal.", "Writer 继续了此目标。"),
        ("report.md: 75 to 125 words", "report.md：75 至 125 字"),
        ("Lead sent “Plan” back. Name: it is missing.", "Lead 退回了“Plan”。Name: it is missing."),
        (
            "“Plan” goes back to Writer. The server's checks failed: Q3 notes.md is missing.",
            "“Plan”已退回给 Writer。服务器检查未通过：缺少 Q3 notes.md。",
        ),
        ("Needs you. Nothing has verified “Write a memo”.", "待处理。“Write a memo”尚未得到验证。"),
        (
            "Failed. The work went back to development too often: the limit is 1 (YAOYAO_MAX_REWORKS).",
            "失败。退回开发的次数过多：限制为 1（YAOYAO_MAX_REWORKS）。",
        ),
    ],
)
def test_a_notice_is_translated_both_ways_but_not_its_names(english, chinese):
    assert [shown(english, "zh-hans"), shown(chinese, "en"), shown(english, "en")] == [chinese, english, english]


@pytest.mark.parametrize(
    "words",
    [
        "Translated from English to French",
        "Reading list",
        "The report is empty",
        "report.md has a summary",
        "See a.md: Name, Status, Open",
        "3 to 5 bullet points",
        "Lead: I need the Name, Budget and notes. Stop.",
    ],
)
def test_someones_own_words_stay_though_they_resemble_a_message(words):
    assert (shown(words, "zh-hans"), shown(f"Blocked. {words}", "zh-hans")) == (words, f"受阻。{words}")


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("Added: It contains a table [a.md: exists]", "已添加：It contains a table [a.md：存在]"),
        ("Added: a.md: at least 3 words, contains “x”", "已添加：a.md：至少 3 字，包含“x”"),
        ("Removed: Yes, no, or maybe", "已移除：Yes, no, or maybe"),
        ("Added: 总结不少于 300 字，语气正式", "已添加：总结不少于 300 字，语气正式"),
        ("Short, 300 words, formal", "Short, 300 words, formal"),
    ],
)
def test_of_a_criterion_only_its_check_is_translated(english, chinese):
    assert shown(english, "zh-hans", is_criterion=True) == chinese
    assert shown(chinese, "en", is_criterion=True) == english


def test_every_sentence_of_the_catalog_is_found_again_after_a_status():
    pairs = re.findall(
        r'^msgid "([A-Z“{][^%\\\n]* [^%\\\n]*\.)"\nmsgstr "(.*。)"', CATALOG.with_suffix(".po").read_text(), re.M
    )

    def filled(message):
        values = defaultdict(lambda: 37, path="Q3 notes.md")
        return message.replace("{}", "37").format_map(values)

    wrong = [
        english
        for english, chinese in pairs
        if shown(f"Blocked. {filled(english)}", "zh-hans").replace(" ", "")
        != f"受阻。{filled(chinese)}".replace(" ", "")
    ]
    assert (len(pairs) > 700, wrong) == (True, [])


@pytest.mark.parametrize("phrase", ["at least ", "Added: "])
def test_a_phrase_that_is_repeated_hundreds_of_times_is_left_as_it_is(phrase):
    assert shown(phrase * 330, "zh-hans") == phrase * 330
