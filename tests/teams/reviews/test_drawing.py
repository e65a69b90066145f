"""The checks that the rules draw from a request, and those that they must not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teams.reviews.drawing import draw, draw_command, still_asked

UPLOADS = ["sales.csv", "notes.md", "会议记录.txt"]


def drawn(request, uploads=UPLOADS):
    return " | ".join(one.check.describe().removesuffix(": exists") for one in draw(request, uploads))


@pytest.mark.parametrize(
    ("request_", "checks"),
    [
        ("Write a 100-word report.md on heat pumps", "report.md | report.md: 75 to 125 words"),
        (
            "From sales.csv make sales.xlsx, memo.docx, memo.pdf and deck.pptx",
            "sales.xlsx | memo.docx | memo.pdf | deck.pptx",
        ),
        (
            "Deliver sales.xlsx, a memo as memo.docx and memo.pdf, and a deck deck.pptx.",
            "sales.xlsx | memo.docx | memo.pdf | deck.pptx",
        ),
        ("A 2000-word sourced report", "A file: 1500 to 2500 words"),
        ("Also add installers.xlsx", "installers.xlsx"),
        (
            "Could you summarise notes.md in under 200 words and save it as summary.md?",
            "summary.md | summary.md: at most 200 words",
        ),
        ("I'd like a two-page memo as a Word document", "A .docx file | A .docx file: 2 pages"),
        ("Write a one-page brief on heat pumps", "A file: 1 page"),
        ("Turn this into a PDF", "A .pdf file"),
        ("Write faq.md, 1,000-1,200 words", "faq.md | faq.md: 1000 to 1200 words"),
        (
            "Write a.md (50 words) and b.md (at least 80 words)",
            "a.md | b.md | A file: 38 to 62 words | A file: at least 80 words",
        ),
        ("report.md, 300 words max, on boilers", "report.md | report.md: at most 300 words"),
        ("Create people.csv with at least 20 rows", "people.csv | people.csv: at least 20 rows"),
        ("I need these:\n- plan.md: the plan\n- costs.xlsx", "plan.md | costs.xlsx"),
        (
            "Write report.md with the headings Costs and Risks.",
            "report.md | report.md: has the headings “Costs”, “Risks”",
        ),
        (
            "Draft a plan with sections Goals, Next steps and Budget",
            "A file: has the headings “Goals”, “Next steps”, “Budget”",
        ),
        ('Write a plan. Include a "Risks and issues" section', "A file: has the headings “Risks and issues”"),
        ("Write a plan with these sections:\n1. Scope\n2. Dates (rough)", "A file: has the headings “Scope”, “Dates”"),
        ("Don't write slides.pptx, just give me brief.md", "brief.md"),
        ("Write convert.py, which reads in.csv and writes out.json", "convert.py"),
        ("Shorten this 2000-word article to 200 words", "A file: 150 to 250 words"),
        ("写一份100字的report.md，介绍热泵", "report.md | report.md: 75 to 125 words"),
        ("写一篇热泵.md，不超过十二万字", "热泵.md | 热泵.md: at most 120000 words"),
        ("写一篇关于热泵的短文，不少于三百字，保存为热泵.md", "热泵.md | 热泵.md: at least 300 words"),
        ("根据会议记录.txt整理一份纪要，存成 Word 文档，500字以内", "A .docx file | A .docx file: at most 500 words"),
        ("请生成 成本分析.xlsx 和 说明.docx", "成本分析.xlsx | 说明.docx"),
        ("写 plan.md，包含背景、方案和风险三个部分", "plan.md | plan.md: has the headings “背景”, “方案”, “风险”"),
        (
            "写一份一千五百字左右的总结，小标题为：成绩、不足",
            "A file: 1125 to 1875 words | A file: has the headings “成绩”, “不足”",
        ),
        ("做一个 Excel 表，至少10行", "A .xlsx file | A .xlsx file: at least 10 rows"),
        ("不要 PDF，给我 notice.docx 就行", "notice.docx"),
        ("把这篇3000字的文章压缩到200字", "A file: 150 to 250 words"),
    ],
)
def test_what_is_asked_for_becomes_a_check(request_, checks):
    assert drawn(request_) == checks


@pytest.mark.parametrize(
    "request_",
    [
        "Summarise notes.md",
        "Fix the typos in notes.md",
        "Write a guide on how to create a requirements.txt",
        "Explain what package.json is for",
        "Write a post about Node.js and Vue.js",
        "Write an email telling Bo that budget.xlsx is late",
        "Write a memo like last year's memo.docx",
        "Write a memo, not a PDF",
        "Write a summary. I'll make the deck.pptx myself",
        "Write a script to generate out.csv",
        "Deliver it as PDF or Word",
        "If you have time, add extras.md",
        "Write a PDF parser",
        "Give me tips for Excel",
        "Write a summary of https://example.com/report.pdf",
        "Write three 100-word blurbs",
        "Write blurbs, 50 words each",
        "Write a report with a 50-word abstract",
        "Summarise the attached 30-page contract",
        "List 10 words that rhyme with pump",
        "Write a report with sections on costs and risks",
        "Write a template with the headings Date and Notes",
        "Write a plan without a Risks section",
        "Write about this:\n```\ncreate out.txt in 100 words\n```",
        "总结一下会议记录.txt",
        "写一封邮件，提醒大家提交 budget.xlsx",
        "介绍如何编写 setup.py",
        "写一份总结，deck.pptx 就不用了",
        "写三条文案，每条50字",
        "写一份报告，摘要不超过100字",
        "写一个脚本，生成 out.csv",
        "写两三百字的说明",
        "翻译第3页",
    ],
)
def test_in_doubt_nothing_is_drawn(request_):
    assert drawn(request_) == ""


def test_each_check_shows_the_words_that_it_came_from():
    assert [one.words for one in draw("Write report.md in at most 90 words")] == ["report.md", "at most 90 words"]


def test_in_a_project_a_new_file_may_be_in_any_folder():
    (one,) = draw("Add test_tax.py", ["shop/tax.py"])
    assert one.check.as_json() == {"path": "**/test_tax.py", "any_file": True}


@pytest.mark.parametrize(
    ("request_", "command"),
    [
        ("Fix the bug so that `python3 -m pytest -q` passes", "python3 -m pytest -q"),
        ("修复问题，让 `npm test` 通过", "npm test"),
        ("Explain what `pytest -x` does", None),
        ("Make `rm -r .` succeed", None),
    ],
)
def test_only_a_test_command_that_must_pass_is_drawn(request_, command):
    found = draw_command(request_)
    assert (found and found.check.command) == command


FILE, LENGTH = {}, {"min_words": 75, "max_words": 125}
HEADINGS = {"headings": ["Costs", "Risks"]}


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ("Fix the typo", [FILE, LENGTH, HEADINGS]),
        ("You did not make a.md", [FILE, LENGTH, HEADINGS]),
        ("Do not delete a.md", [FILE, LENGTH, HEADINGS]),
        ("Remove the last sentence from a.md", [FILE, LENGTH, HEADINGS]),
        ("There is no Risks section", [FILE, LENGTH, HEADINGS]),
        ("It has only 50 words", [FILE, LENGTH, HEADINGS]),
        ("Include the date in the title", [FILE, LENGTH, HEADINGS]),
        ("把银行的名字改对", [FILE, LENGTH, HEADINGS]),
        ("Also add b.md, of 300 words", [FILE, LENGTH, HEADINGS]),
        ("Also make deck.pdf, and use euros instead of dollars", [FILE, LENGTH, HEADINGS]),
        ("It is too short", [FILE, {"min_words": 75}, HEADINGS]),
        ("再详细一点", [FILE, {"min_words": 75}, HEADINGS]),
        ("太长了", [FILE, {"max_words": 125}, HEADINGS]),
        ("Make it 300 words", [FILE, HEADINGS]),
        ("Rename Risks to Dangers", [FILE, LENGTH]),
        ("Give me a Word document instead", []),
        ("Delete a.md", []),
        ("Just tell me, no a.md needed", []),
        ("a.md 不用了", []),
    ],
)
def test_a_later_request_takes_back_only_what_it_contradicts(later, kept):
    first = [one.check for one in draw("Write a 100-word a.md with the headings Costs and Risks")]
    remains = [still_asked(check, later, draw(later, earlier=first)) for check in first]
    assert [check.as_json() for check in remains if check] == [{"path": "a.md", **fields} for fields in kept]


@pytest.mark.parametrize(
    "request_",
    [
        "Write a word of thanks",
        "Write an introduction to JSON for beginners",
        "Write a blog post comparing Excel and CSV",
        "Write a tutorial on saving tables as CSV.",
        "Write a robots.txt explainer for marketers",
        "Write a 300-word blog post and a 50-word tweet",
    ],
)
def test_a_subject_is_no_deliverable_and_two_pieces_give_no_length(request_):
    assert draw(request_) == []


PIECES = [
    "write ",
    "a.md",
    "报告",
    ".docx",
    "100",
    "字",
    " words",
    "sections ",
    "A, B",
    "“",
    "”",
    "\n- ",
    "包含",
    "三个部分",
    "../",
    ":",
    "0",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_checks_that_can_be_stored_and_read_again(request_):
    for one in draw(request_):
        assert type(one.check).model_validate(one.check.as_json()) == one.check
