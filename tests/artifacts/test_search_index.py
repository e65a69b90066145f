"""The index ranks, and never hides what a scan of the text would find."""

from urllib.parse import quote

from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from artifacts.search import analysis, queries
from artifacts.search.models import Passage
from teams.overview.indexing import index_all
from yaoyao.worker import sweep


def found(office, query, more=""):
    return [one["snippet"] for one in office.all(f"search?q={quote(query)}{more}")]


@settings(max_examples=300)
@given(st.text("abéE\u0301İßｈ热泵锅한 *_1,", max_size=12), st.integers(0, 12), st.integers(0, 12))
def test_a_text_has_the_fragments_of_each_of_its_substrings(text, start, end):
    assert analysis.fragments_of(text[start:end]) <= analysis.fragments_of(text)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["word ", "x" * 500, "\n\n", "句子。" * 90, "\n# Heading"]), max_size=40))
def test_passages_cover_the_text_and_keep_to_their_size(parts):
    text = "".join(parts)
    passages = [text[start:end] for start, end in analysis.passages_of(text)]
    assert ("".join(passages), max(map(len, passages)) <= analysis.PASSAGE_CHARS) == (text, True)


def test_a_question_finds_other_forms_of_its_words_and_the_rarer_word_counts_more(office):
    texts = ["The boilers were replaced in May", "The report is late", "Another report", "A third report, on the café"]
    for text in texts:
        office.say(text)
    assert found(office, "Which report says who is replacing the boiler?")[0] == texts[0]
    assert found(office, "cafe reports", "&order=best")[0] == texts[3]
    assert found(office, 'reports "is late"', "&order=best") == [texts[1]]
    assert found(office, "boiler report", "&order=newest") == []
    assert (
        "<mark>boilers</mark> were <mark>replaced</mark>" in office.browser().get("/search?q=replacing+a+boiler").text
    )


def test_a_part_of_a_word_is_found_before_and_after_indexing_however_common_it_is(office, monkeypatch):
    for number in range(6):
        office.say(f"Heatpumps {number}")
    expected = [f"Heatpumps {number}" for number in reversed(range(6))]
    with monkeypatch.context() as patch:
        patch.setattr("teams.overview.indexing.BATCH", 0)
        assert (found(office, "atpum", "&limit=2"), Passage.objects.count()) == (expected, 0)
    assert (found(office, "atpum", "&limit=2"), Passage.objects.count()) == (expected, 6)
    monkeypatch.setattr(queries, "MAX_POSTINGS", 3)
    assert found(office, "atpum", "&limit=2") == expected


def test_an_old_passage_with_only_common_words_is_found_by_having_them_together(office, monkeypatch):
    monkeypatch.setattr(queries, "MAX_POSTINGS", 3)
    for text in ["Red geese", *["Red paint", "Loud geese"] * 4]:
        office.say(text)
    index_all()
    assert found(office, "red geese", "&order=best")[0] == "Red geese"


def test_a_topic_narrows_the_ranking_itself(office, monkeypatch):
    monkeypatch.setattr(queries, "MAX_POSTINGS", 2)
    other = office.new_topic()
    for topic in [other, *[office.topic] * 3]:
        office.say("Geese", topic=topic)
    index_all()
    assert found(office, "geese", f"&order=best&topic={other}") == ["Geese"]


def test_a_deleted_topic_leaves_no_token_in_the_index(office):
    topic = office.new_topic()
    office.say("Walruses", topic=topic)
    office.upload("a.txt", "Walruses", topic=topic)
    sweep()
    office.work()
    token = Passage.objects.filter(artifact=None).earliest("id").terms
    office.delete(f"topics/{topic}")
    office.work()
    assert (Passage.objects.exists(), found(office, "walrus")) == (False, [])
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT block FROM search_index_data")
            assert not any(token[-5:].encode() in block for (block,) in cursor.fetchall())
