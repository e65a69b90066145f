"""Search, unread marks and the inbox."""

from urllib.parse import quote

import pytest

from artifacts.models import SearchText
from tests.support.documents import word, zipped
from tests.support.model import call, checked, finish, write
from yaoyao.worker import sweep


def found(office, query, more=""):
    return [one["path"] or one["snippet"] for one in office.all(f"search?q={quote(query)}{more}")]


def needs(office):
    return [one["kind"] for one in office.all("inbox")]


def test_search_finds_words_in_any_script_and_takes_none_for_a_pattern(office):
    texts = ["请比较热泵和锅炉", "Heat pumps: 100% of ÉTUDES", "pumps need heat", "under_score"]
    for text in texts:
        office.say(text)
    for query, expected in {
        "热泵": [0],
        "锅炉 热泵": [0],
        "HEAT pumps": [2, 1],
        '"heat pumps"': [1],
        "ｈｅａｔ études": [1],
        "%": [1],
        "_": [3],
        "泵热": [],
        "'; --": [],
    }.items():
        assert found(office, query) == [texts[place] for place in expected], query
    assert found(office, "e", "&limit=1") == texts[:0:-1]
    assert "at most 100 words" in office.refused("GET", "search?q=" + "a+" * 101)["message"]


def test_search_reads_the_newest_version_of_each_file(office, model):
    office.upload("需求.docx", word("先调研热泵"))
    office.upload("old.csv", "名称,数量\n锅炉,3".encode("gbk"))
    office.upload("photo.png", b"\x89PNG broken")
    assert [found(office, query) for query in ("热泵", "锅炉", "需求", "photo")] == [
        ["需求.docx"],
        ["old.csv"],
        ["需求.docx"],
        ["photo.png"],
    ]
    office.upload("old.csv", "名称\n空调")
    office.has_lead_call(model, call("read_file", path="需求.docx"), call("delete_file", path="需求.docx"))
    sweep()
    office.control()
    assert sorted(SearchText.objects.values_list("artifact__path", flat=True)) == ["old.csv", "photo.png"]
    assert [found(office, query, "&kind=file") for query in ("热泵", "锅炉", "空调")] == [[], [], ["old.csv"]]


def test_a_hit_is_marked_as_text_on_the_page(office):
    office.say("x " * 200 + "<b>needle</b>")
    page = office.browser().get("/search?q=<b>needle").text
    assert ("…x" in page, "<mark>&lt;b&gt;needle</mark>&lt;/b&gt;" in page) == (True, True)


def test_each_person_has_their_own_mark_and_it_never_moves_back(office, outsider):
    def marks():
        return [one.get("snapshot")["topics"][0]["read_through"] for one in (office, outsider)]

    outsider.join(office)
    office.say("Hello")
    office.work()
    assert marks() == [1, 0]
    for number in (99, 1):
        assert outsider.post(f"topics/{office.topic}/read", number=number)["read_through"] == 2
    assert marks() == [1, 2]
    assert [
        "Unread" in one.browser().get("/agents", headers={"X-Workspace": str(office.actor.workspace_id)}).text
        for one in (office, outsider)
    ] == [True, False]


def test_the_inbox_follows_a_goal_from_approval_to_result_for_each_person(office, outsider, model, configure):
    outsider.join(office)
    configure(tools={"write_file": "ask"})
    model.will("Lead", call("ask_user", question="Which?"), write("a.md", "Text"), finish())
    office.deliver("Report", checked("a.md"), sign_off=True)
    for kind, answer in [("question", {"text": "This"}), ("approval", {"decision": "allow"})]:
        office.work()
        assert needs(office) == needs(outsider) == [kind]
        answered = outsider.post(f"approvals/{office.all('inbox')[0]['approval']['id']}/answer", **answer)
        assert answered["answered_by"] == "eve"
    office.work()
    office.post(f"topics/{office.topic}/read")
    assert needs(office) == ["waiting"]
    outsider.post(f"{office.goal_path}/confirm", expected_revision=1, index=1)
    assert "eve" in office.outcome()["criteria"][1]["detail"]
    outsider.post(f"topics/{office.topic}/read")
    assert (needs(office), needs(outsider)) == (["finished"], [])


@pytest.mark.parametrize(
    ("query", "count"),
    [("", 1), ("q=report&status=running", 1), ("q=other", 0), ("mode=swarm", 0), ("status=&team=x", 1)],
)
def test_the_list_of_goals_has_filters(office, query, count):
    office.deliver("A report on geese")
    assert office.browser().get(f"/goals?{query}").text.count("A report on geese") == count


def test_search_says_when_an_import_is_still_being_read(office):
    office.upload("many.zip", zipped({f"{number}.txt": "walrus" for number in range(20)}))
    assert "still being read" in office.browser().get("/search?q=walrus").text
    assert office.get("search?q=walrus")["is_partial"]
    sweep()
    office.work()
    page = office.get("search?q=walrus")
    assert (len(page["results"]), page["is_partial"]) == (20, False)


def test_search_sees_through_bold_text_and_finds_a_topic_by_its_title(office):
    office.say("**热泵**的成本")
    assert (found(office, "热泵的成本"), found(office, "**热泵**")) == (["热泵的成本"], ["**热泵**的成本"])
    topic = office.new_topic("锅炉调研")
    assert f'href="/topics/{topic}"' in office.browser().get("/search?q=调研").text


def test_a_long_backlog_opens_at_its_first_unread_message(office, outsider):
    outsider.join(office)
    office.say("Mine")
    for number in range(62):
        outsider.say(f"@ada note {number}.", topic=office.topic)
    page = office.browser().get(f"/topics/{office.topic}").text
    assert [part in page for part in ("new-from-here", "note 0.", "note 61.", 'class="later"')] == [1, 1, 0, 1]
