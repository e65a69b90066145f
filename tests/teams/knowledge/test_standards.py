import pytest

from teams.reviews.drawing import banned_words
from tests.support.chats import direct_topic, sent
from tests.support.model import REVIEWER, call, checked, finish, opinion, ruling, set_criteria, write

RULE = "never say synergy, and always end with next steps"


def standards_of(goal):
    return [one["text"] for one in goal["criteria"] if one["author"] == "standard"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RULE, ["synergy"]),
        ("Never say synergy and always end with next steps.", ["synergy"]),
        ("Always end with next steps, and never say synergy", ["synergy"]),
        ("Please don't say leverage, synergy or paradigm.", ["leverage", "synergy", "paradigm"]),
        ('Do not use the words "going forward" and “deep dive”.', ["going forward", "deep dive"]),
        ("Avoid the word utilize", ["utilize"]),
        ("Never say synergy, please", ["synergy"]),
        ("不要说“赋能”、“抓手”，结尾要有下一步", ["赋能", "抓手"]),
        ("以后别用闭环这个词", ["闭环"]),
        *(
            (text, None)
            for text in [
                "Never use jargon",
                "Never use passive voice",
                "Never say anything",
                "Never say sorry to a customer",
                "In e-mails, never say regards",
                "Never say synergy, except in a quotation",
                "If it is for the board, never say cheap",
                'Never write "TBC" in a heading',
                "Always say thanks",
                "不要说废话",
                "标题里不要用“最”",
            ]
        ),
    ],
)
def test_only_an_outright_ban_becomes_a_check(text, words):
    check = banned_words.check_for(text)
    assert (check and check.not_contains) == words


@pytest.mark.parametrize("mode", ["team", "swarm"])
def test_a_banned_word_does_not_pass_even_a_reviewer_who_passes_everything(office, model, loopback, mode):
    office.post("standards", text=RULE)
    author = "Lead" if mode == "team" else "Planner"
    model.will(author, [write("a.md", "Our **Synergy** is great"), finish()], [write("a.md", "We work well"), finish()])
    office.deliver("Write a note", mode=mode)
    goal = office.outcome()
    assert "must not contain “synergy”" in model.refusals(author)[0]["message"]
    assert (goal["status"], standards_of(goal), office.read(goal["artifacts"][0])) == (
        "completed",
        [RULE],
        "We work well",
    )


def test_a_banned_word_does_not_pass_in_sub_agile_mode(office, model, loopback):
    office.post("standards", text=RULE)
    model.will("Backend engineer", write("app.py", "print('synergy')"), "Done", write("app.py", "print('hello')"))
    model.will("Code reviewer", opinion())
    office.deliver("Build a script that prints a greeting", mode="sub_agile")
    goal = office.outcome()
    assert (goal["status"], office.read(goal["artifacts"][0])) == ("completed", "print('hello')")
    assert "must not contain “synergy”" in sent(model.asked("Backend engineer")[-1])


def test_the_reviewer_sends_back_what_breaks_the_sentence_even_if_the_review_was_turned_off(office, model):
    office.post("standards", text="Always end with next steps")
    model.will("Lead", [write("a.md", "A note"), finish()], [write("a.md", "A note. Next steps: rest"), finish()])
    model.will(REVIEWER, ruling("not_met", "No next steps"))
    assert office.deliver("Write a note", {"check": {"path": "a.md"}}, review=False)["review"]
    assert (office.outcome()["status"], len(office.messages(outcome="sent_back"))) == ("completed", 1)


def test_honest_work_passes_beside_a_longer_word_a_working_file_and_a_check_that_matches_no_file(office, model):
    office.post("standards", text="Never say AI")
    office.post("standards", text="Sheets have an owner", check={"path": "**/*.csv", "columns": ["owner"]})
    model.will("Lead", [write("notes.md", "AI notes"), write("a.md", "She said so"), finish(deliverables=["a.md"])])
    office.deliver("Write a note")
    goal = office.outcome()
    assert (goal["reason"].startswith("Both requirements"), [one["path"] for one in goal["artifacts"]]) == (
        True,
        ["a.md"],
    )
    assert [one["applies"] for one in goal["criteria"]] == [True, True, False]
    assert model.asked(REVIEWER)[0].task.endswith("[0, 1].")


def test_a_check_that_matches_a_file_applies(office, model):
    office.post("standards", check={"path": "**/*.csv", "columns": ["owner"]})
    model.will("Lead", [write("a.csv", "task\nSweep"), finish()])
    office.deliver("List the tasks")
    assert "lacks the columns “owner”" in office.outcome()["reason"]


def test_each_team_gets_its_own_standards_and_those_of_the_workspace(office, colleague):
    other = office.post("teams", name="Two", members=list(office.agents.values()), lead=office.agents["Lead"])
    mine = office.post(f"agents/{office.agents['Lead']}/chat")
    for text, team in [("For all", None), ("For one", office.team["id"]), ("For me", mine["id"])]:
        office.post("standards", text=text, team=team)
    found = []
    for topic in (office.topic, other["default_topic"], mine["default_topic"]):
        office.topic = topic
        found.append(standards_of(office.deliver()))
    colleague.topic = direct_topic(colleague)
    assert [*found, standards_of(colleague.deliver())] == [
        ["For all", "For one"],
        ["For all"],
        ["For all", "For me"],
        ["For all"],
    ]
    assert sorted(one["text"] for one in colleague.all("standards")) == ["For all", "For one"]
    assert colleague.refused("POST", "standards", text="Mine", team=mine["id"])["details"] == {"field": "team"}


def test_a_person_waives_a_standard_for_one_goal_and_the_verdict_says_so(office, model):
    standard = office.post("standards", text=RULE)["id"]
    model.will("Lead", write("a.md", "A note on synergy"))
    office.deliver("Write on synergy")
    assert office.outcome()["status"] == "completed_without_deliverable"
    office.post(f"{office.goal_path}/waive", standard=standard)
    goal = office.outcome()
    assert (goal["status"], goal["notes"][0]) == ("completed", f"ada waived the standard “{RULE}”.")
    assert standards_of(office.post(f"{office.goal_path}/resume", instruction="Longer")) == []
    assert standards_of(office.post(f"{office.goal_path}/waive", standard=standard, waived=False)) == [RULE]
    office.topic = office.new_topic()
    assert standards_of(office.deliver()) == [RULE]


def test_neither_the_lead_nor_an_edit_of_the_criteria_drops_a_standard(office, model):
    office.post("standards", text=RULE)
    goal = office.deliver()
    same = [{name: one[name] for name in ("id", "text", "check")} for one in goal["criteria"]]
    path = f"{office.goal_path}/criteria"
    assert office.ok("PUT", path, {"expected_revision": 1, "criteria": same})["revision"] == 1
    assert (
        "Waive it" in office.refused("PUT", path, expected_revision=1, criteria=[{**same[1], "text": "x"}])["message"]
    )
    assert standards_of(office.ok("PUT", path, {"expected_revision": 1, "criteria": ["Good"]})) == [RULE]
    model.will("Lead", [set_criteria(checked("a.md")), set_criteria(checked("a.md"), remove=[1])])
    assert standards_of(office.outcome()) == [RULE]


def test_a_change_to_a_standard_reaches_open_goals_at_once_and_ended_goals_when_they_resume(office, model):
    first, second = (office.post("standards", text=text)["id"] for text in ("Mention walruses", "Never say otter"))
    model.will("Lead", [write("a.md", "A note"), finish()])
    office.deliver()
    assert office.patch(f"standards/{second}", text="Never say beaver")["check"]["not_contains"] == ["beaver"]
    assert standards_of(office.outcome()) == ["Mention walruses", "Never say beaver"]
    office.delete(f"standards/{first}")
    assert (office.goal()["status"], len(standards_of(office.goal()))) == ("completed", 2)
    model.requests.clear()
    model.will("Lead", call("search_messages", number=1))
    office.post(f"{office.goal_path}/resume")
    assert standards_of(office.outcome()) == ["Never say beaver"]
    assert not any("walruses" in sent(one) for one in model.requests)


def test_a_bad_standard_is_refused_and_a_repeated_one_is_stored_once(office, limit):
    limit(max_standards=1)
    for body, cause in [
        ({}, "Write a sentence"),
        ({"check": {"path": "a.png", "min_words": 5}}, "could never pass"),
        ({"check": {"colour": "red"}}, "colour: unknown field"),
    ]:
        assert cause in office.refused("POST", "standards", **body)["message"]
    assert office.post("standards", text="Be kind") == office.post("standards", text="be kind")
    assert office.refused("POST", "standards", text="Be brief")["code"] == "limit_exceeded"


def test_the_form_keeps_a_given_check_and_follows_a_changed_sentence(office):
    browser = office.browser()
    assert browser.post("/standards/new", {"text": "Never say otter"}).status_code == 302
    path = f"/standards/{office.all('standards')[0]['id']}"
    browser.post(path, {"text": "Never say beaver"})
    assert office.all("standards")[0]["check"]["not_contains"] == ["beaver"]
    browser.post(path, {"text": "Short", "path": ".docx", "max_words": "300"})
    assert office.all("standards")[0]["check"] == {"path": "**/*.docx", "any_file": True, "max_words": 300}
    assert 'value="300"' in browser.get(path).text
