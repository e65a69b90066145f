import pytest

from teams.chat.mentions import mentioned

ROSTER = {name: name for name in ["后端", "QA", "QA Engineer", "Al"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("帮我查一下@后端", ["后端"]),
        ("@后端帮我查一下", ["后端"]),
        ("用Python@后端 写", ["后端"]),
        ("＠后端", ["后端"]),
        ("@QA Engineer please", ["QA Engineer"]),
        ("@qa请看", ["QA"]),
        ("**@QA**, then @后端.", ["QA", "后端"]),
        ("@QA @QA", ["QA"]),
        ("@all", list(ROSTER)),
        ("@所有人 开会", list(ROSTER)),
        ("@Allen and @QAs", []),
        ("a@后端.com", []),
        ("https://example.com/@QA", []),
        ("`@后端`", []),
        ("```\n@后端\n```", []),
        ("> @后端 said so\n\n@QA", ["QA"]),
    ],
)
def test_who_is_mentioned(text, expected):
    assert mentioned(text, ROSTER) == expected


@pytest.mark.parametrize(
    ("text", "summoned"),
    [
        ("Plan:\n@Writer: drafts\n@Reader: checks", []),
        ("- @Writer: drafts\n- @Reader: checks\nNow @Writer, start.", ["w"]),
        ("@Writer: please draft it", ["w"]),
    ],
)
def test_an_agents_list_of_roles_hands_over_to_no_one(text, summoned):
    assert mentioned(text, {"w": "Writer", "r": "Reader"}, in_lists=False) == summoned
