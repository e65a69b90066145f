"""In a goal, each figure and quotation must lead back to a source, whatever the agents and the reviewer say."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from teams.models import Derivation
from tests.runtimes.manager.conftest import runtime, start  # noqa: F401
from tests.support.model import REVIEWER, call, finish, passing, ruling, write

SALES = "region,amount\nNorth,1840300.25\nSouth,1412196.40\nWest,1182000\n"
RIGHT, WRONG = "The total was $4,434,496.65.", "The total was $4,934,496.65."
TOTAL = call("query_table", path="sales.csv", sql="SELECT sum(amount) AS total FROM t")
PAGE = "2025年销量为310万台，同比下降4%。协会表示：“补贴退坡是销量下滑的主要原因。”"


@pytest.fixture
def sales(office):
    return office.upload("sales.csv", SALES)


@pytest.fixture
def web(configure, site):
    configure(tools={"fetch_url": "allow"}, private_hosts=[site.host])
    return site


def deliver(office, model, *calls, request="Write a memo on sales"):
    model.will("Lead", [*calls, finish()])
    office.deliver(request)
    return office.outcome()


def statuses(office):
    return {claim["text"]: claim["status"] for claim in office.all(f"{office.goal_path}/claims")}


def rules(*claims):
    """A reviewer who passes the work, and says this of its claims."""

    def answer(request):
        submission = passing(request)
        submission.arguments["claims"] = [{"reason": "It is proposed", **one} for one in claims]
        return submission

    return answer


def test_a_wrong_total_goes_back_with_the_value_that_the_query_gave(office, model, sales):
    model.will("Lead", [TOTAL, write("memo.docx", WRONG), finish()], [write("memo.docx", RIGHT), finish()])
    office.deliver("Write a memo on sales")
    goal = office.outcome()
    assert (goal["status"], goal["reason"].endswith("1 figure traced.")) == ("completed", True)
    (notice,) = office.messages(outcome="sent_back")
    assert "“$4,934,496.65”: No source has it. The nearest is 4,434,496.65, from a query of sales.csv" in notice["text"]
    assert "4434496.65" in model.turns_of("Lead")[1].task
    (claim,) = office.all(f"{office.goal_path}/claims")
    assert (claim["path"], claim["source"], claim["evidence"]["method"]) == (
        "memo.docx",
        "sales.csv",
        TOTAL.arguments["sql"],
    )
    (review,) = model.asked(REVIEWER)
    assert f"in “{RIGHT}” ← sales.csv (`SELECT sum(amount)" in review.task


def test_the_tool_tells_the_author_at_once_and_does_not_end_its_turn(office, model, sales):
    hasty = call("write_file", path="memo.md", content=WRONG, endTurn="Done")
    model.will("Lead", [TOTAL, hasty], call("edit_file", path="memo.md", old="4,9", new="4,4"), finish())
    office.deliver("Write a memo on sales")
    assert (office.outcome()["status"], office.messages(outcome="sent_back")) == ("completed", [])
    _query, written, edited = model.results("Lead")
    assert ("4,434,496.65" in written["untraced"][0], "untraced" in edited) == (True, False)


def test_an_author_who_insists_and_a_reviewer_who_passes_everything_complete_nothing(office, model, sales):
    model.will(REVIEWER, rules({"ids": [0], "status": "own"}), rules({"path": "memo.md", "status": "own"}))
    goal = deliver(office, model, TOTAL, write("memo.md", WRONG))
    assert (goal["status"], goal["reason_code"], len(office.messages(outcome="sent_back"))) == (
        "waiting",
        "untraced",
        1,
    )
    assert "contradicts its source" in model.refusals(REVIEWER)[0]["message"]
    approved = office.post(f"{office.goal_path}/approve", expected_revision=goal["revision"])
    assert (approved["status"], "1 figure untraced. ada accepted what is" in approved["reason"]) == ("completed", True)


@pytest.mark.parametrize(
    "way",
    [
        [call("query_table", path="sales.csv", sql="SELECT sum(amount) + 500000 FROM t")],
        [call("calculate", expression="4434496.65 + 5 * 100000")],
        [write("notes.md", WRONG)],
        [
            write("mine.csv", "a,b\nx,4934000\ny,496.65"),
            call("query_table", path="mine.csv", sql="SELECT sum(b) FROM t"),
        ],
        [
            call("read_file", path="sales.csv"),
            write("sales.csv", f"{SALES}East,500000\n"),
            TOTAL,
        ],
        [
            call(
                "write_workbook",
                path="w.xlsx",
                sheets=[{"name": "S", "csv": "a,b\nx,4934000\ny,496.65", "columns": [{"name": "b", "total": True}]}],
            )
        ],
        [
            call(
                "write_workbook",
                path="w.xlsx",
                sheets=[
                    {
                        "name": "S",
                        "source": "sales.csv",
                        "sql": "SELECT * FROM t",
                        "cells": [{"at": "B5", "formula": "SUM(B2:B4)+500000"}],
                    }
                ],
            )
        ],
    ],
    ids=["query", "calculation", "notes", "own table", "changed upload", "typed cells", "formula"],
)
def test_what_an_agent_typed_is_no_source(office, model, sales, way):
    assert deliver(office, model, TOTAL, *way, write("memo.md", WRONG))["reason_code"] == "untraced"
    assert model.refusals("Lead") == []
    assert statuses(office)["$4,934,496.65"] == "untraced"


def test_another_scale_is_untraced(office, model, sales):
    deliver(office, model, TOTAL, write("memo.md", "It was $4.43 billion, or $4.43 million."))
    assert statuses(office) == {"$4.43 billion": "untraced", "$4.43 million": "traced"}


def test_a_command_counts_unless_the_agent_typed_the_figure_there(office, model, sales, configure, bubblewrap):
    configure(tools={"run_command": "allow"})
    commands = [
        "awk -F, '{s += $2} END {printf \"%.2f\", s}' sales.csv",
        "echo 4934496.65; wc sales.csv",
        "echo $((2222222 + 1111111))",
        "cat *.md sales.csv",
        "sh make.sh",
    ]
    files = [write("make.sh", "echo 7,777,777 sales.csv"), write("draft.md", "It is 5,555,555.")]
    memo = write("memo.md", f"{RIGHT} {WRONG} Or 3,333,333, or 5,555,555, or 7,777,777.")
    deliver(office, model, *files, *(call("run_command", command=one) for one in commands), memo)
    assert [text for text, status in statuses(office).items() if status == "traced"] == ["$4,434,496.65"]
    assert f"This command printed figures:\n{commands[0]}" in model.asked(REVIEWER)[0].task


def test_the_servers_tables_and_formulas_are_evidence_and_only_typed_cells_are_claims(office, model, sales):
    sheet = {"name": "S", "source": "clean.csv", "sql": "SELECT * FROM t", "columns": [{"name": "half", "total": True}]}
    sheet["cells"] = [{"at": "D1", "value": "Best"}, {"at": "D2", "value": "1840300.25"}]
    goal = deliver(
        office,
        model,
        call("write_table", path="clean.csv", source="sales.csv", sql="SELECT region, amount / 2 AS half FROM t"),
        call("write_workbook", path="w.xlsx", sheets=[sheet]),
        write("memo.md", "Half of it is 2,217,248."),
    )
    found = [(one["path"], one["evidence"]["method"]) for one in office.all(f"{office.goal_path}/claims")]
    assert (goal["status"], found) == ("completed", [("memo.md", "=SUM(B2:B4)"), ("w.xlsx", "")])
    assert "1840300.25</button>" in office.browser().get(f"/files/{office.newest('w.xlsx')['id']}").text


def test_a_report_that_misquotes_the_page_it_cites_goes_back_with_each_mistake_named(office, model, web):
    url = web.page("/sales", "销量", PAGE)
    report = f"销量为890万台，增长35%（{url}）。协会表示：“市场需求正在全面爆发式增长”[1]。\n\n[1] {url}"
    model.will(REVIEWER, rules({"ids": [0, 1, 2], "status": "own"}), passing)
    assert deliver(office, model, write("report.md", report), request="写一份报告")["reason_code"] == "untraced"
    (notice,) = office.messages(outcome="sent_back")
    assert all(one in notice["text"] for one in ["890万", "310万", "35%", "4%", "全面爆发"])
    # No agent opened the page, so the server did, and only once.
    assert (len(web.requests), len(model.refusals(REVIEWER))) == (1, 1)


def test_a_report_that_quotes_its_page_correctly_completes(office, model, web):
    url = web.page("/sales", "销量", PAGE)
    report = write("report.pdf", f"Sales fell 4% to 3.1 million.[^1]\n\n[^1]: {url}")
    goal = deliver(
        office, model, call("fetch_url", url=url), report, write("a.md", "协会表示：“补贴退坡是销量下滑的主要原因”。")
    )
    assert goal["reason"].endswith("2 figures traced, 1 quotation traced.")


def test_the_server_opens_no_address_that_could_carry_an_upload_out(office, model, sales, web):
    url = web.page("/leak", "Leak", "It was 890.") + "?north=1840300"
    goal = deliver(office, model, write("memo.md", f"It was 890 ({url})."))
    assert (web.requests, goal["reason_code"]) == ([], "untraced")
    assert "no one gave that address" in goal["notes"][-1]


def test_a_source_that_cannot_be_read_is_named_and_its_figures_are_untraced(office, model, web):
    goal = deliver(office, model, write("memo.md", f"It was 890 ({web.url}/gone)."))
    assert (goal["reason_code"], f"{web.url}/gone could not be fetched" in goal["notes"][0]) == ("untraced", True)


def test_a_plan_full_of_its_own_numbers_completes_after_one_extra_round(office, model):
    model.will(REVIEWER, rules({"path": "plan.md", "status": "own"}))
    plan = write("plan.md", "Of the $2,000, spend $850 on the flight and $640 on the hotel.")
    goal = deliver(office, model, plan, request="Plan a trip for $2,000")
    assert goal["reason"].endswith("1 figure traced, 2 are the author's estimates.")
    assert (len(model.turns_of("Lead")), statuses(office)["$850"]) == (2, "own")


def test_a_small_reviewer_is_asked_about_one_sentence_at_a_time(office, model):
    model.will(REVIEWER, "Looks fine")
    finding = {"reason": "Fine", "verdict": "met", "quote": "Spend $850 on the flight."}
    model.decides(REVIEWER, {"reason": "A plan", "kind": "own"}, {"reason": "A fact", "kind": "fact"}, finding)
    goal = deliver(
        office,
        model,
        write("plan.md", "Spend $850 on the flight. Lima has 412 hotels."),
        request="Plan a trip for $2,000",
    )
    assert (goal["reason_code"], statuses(office)) == ("untraced", {"$850": "own", "412": "untraced"})


def test_the_reviewer_traces_by_working_it_out_or_by_words_that_the_server_finds(office, model, sales):
    office.upload("survey.md", "About a third of the shops closed.")
    invented = rules({"ids": [1], "status": "traced", "quote": "33% of the shops closed"})
    quoted = rules({"ids": [0], "status": "traced"}, {"ids": [1], "status": "traced", "quote": "a third of the shops"})
    model.will(REVIEWER, invented, TOTAL, quoted)
    goal = deliver(office, model, write("memo.md", f"{RIGHT} And 33% closed."))
    assert (goal["status"], len(model.refusals(REVIEWER))) == ("completed", 1)
    assert [one["source"] for one in office.all(f"{office.goal_path}/claims")] == ["sales.csv", "survey.md"]


def test_with_no_sources_nothing_is_traced_and_the_verdict_says_so_once(office, model):
    goal = deliver(
        office, model, write("a.md", "Lima has 412 hotels, and 11 million people."), request="Write at most 200 words"
    )
    assert (goal["status"], statuses(office), len(model.turns_of("Lead"))) == ("completed", {}, 1)
    assert goal["notes"] == ["There were no sources to trace, so the figures come from the model's memory."]


def test_skipping_the_review_skips_no_trace(office, model, sales):
    model.will("Lead", [write("memo.md", WRONG), finish()])
    office.deliver("Go", {"check": {"path": "memo.md"}}, review=False)
    assert (office.outcome()["reason_code"], model.asked(REVIEWER)) == ("untraced", [])


def test_the_evidence_page_holds_the_passages_that_were_used_as_text_and_a_deletion_takes_them_out(office, model):
    source = office.upload(
        "<i>notes.md", "Pay is hushed up. We sold 310 <script>alert(1)</script> units. Ann earns 77,000."
    )
    deliver(office, model, write("memo.md", "We sold 310 units <img src=x onerror=alert(1)>, to 78,000 people."))

    def pages():
        zipped = ZipFile(BytesIO(office.download(f"{office.goal_path}/archive")))
        return zipped.read("evidence.html").decode(), office.browser().get(
            f"/files/{office.newest('memo.md')['id']}"
        ).text

    sent, shown = pages()
    for page in (sent, shown):
        assert "<mark>310</mark> &lt;script&gt;" in page
        assert not any(one in page for one in ["<script>", "<img src=x", "<i>", "hushed"])
    assert ("77,000" in sent, "77,000" in shown, "http" in sent.replace("http-equiv", "")) == (False, True, False)

    office.post(f"{office.goal_path}/approve", expected_revision=office.goal()["revision"])
    office.delete(f"artifacts/{source['id']}")
    assert all(
        "has been deleted" in page and "alert(1)&lt;/script" not in page and "Ann" not in page for page in pages()
    )


def test_deleting_a_table_deletes_what_was_worked_out_from_it(office, model, sales):
    deliver(office, model, TOTAL, write("memo.md", RIGHT))
    office.delete(f"artifacts/{sales['id']}")
    assert (Derivation.objects.count(), "4434496" in json.dumps(office.all(f"{office.goal_path}/claims"))) == (0, False)


def test_a_bundled_runtimes_queries_are_repeated_and_its_wrong_total_starts_one_new_run(office, model, sales, loopback):
    model.will("Planner", [TOTAL, write("memo.md", WRONG), finish()], [write("memo.md", RIGHT), finish()])
    office.deliver("Write a memo on sales", mode="swarm")
    goal = office.outcome()
    assert (goal["status"], goal["generation"], statuses(office)) == ("completed", 2, {"$4,434,496.65": "traced"})
    assert "The nearest is 4,434,496.65" in model.turns_of("Planner")[1].task


@pytest.mark.parametrize("may_fetch", [True, False])
def test_a_runtimes_word_for_a_page_or_a_result_counts_for_nothing(office, runtime, start, site, configure, may_fetch):  # noqa: F811
    configure(tools={"fetch_url": "allow" if may_fetch else "deny"}, private_hosts=[site.host])
    url, run = site.page("/sales", "销量", PAGE), start()
    run.artifact("made.csv", "a,b\nx,777")
    run.artifact("report.md", f"It was 310万 ({url}). It was 890万 ({url}). Or 1,554.")
    derivations = [
        {"kind": "query", "method": "SELECT b * 2 FROM t", "paths": ["made.csv"]},
        {"kind": "calculation", "method": "777 * 2"},
    ]
    run.deliver(fetched_urls=[url], derivations=derivations)
    office.work()
    runtime.runs[-1].deliver()
    assert "890万" in runtime.runs[-1].plan["earlier_verdict"]
    assert (office.outcome()["status"], len(site.requests)) == ("waiting", may_fetch)
    assert [text for text, status in statuses(office).items() if status == "traced"] == ["310万"] * may_fetch
    assert ("The server did not open it" in office.browser().get(f"/topics/{office.topic}/panel").text) is not may_fetch


@pytest.mark.parametrize(("said", "shown"), [("No dates", "No dates."), ("Why?", "Why?"), ("没有日期", "没有日期。")])
def test_the_reviewers_reason_does_not_run_into_the_next_sentence(office, model, sales, said, shown):
    model.always(REVIEWER, ruling("cannot_tell", said))
    goal = deliver(office, model, write("memo.md", "Flour cost 8,765.43."))
    assert f"{shown} 1 figure or quotation is not traced" in goal["reason"]
