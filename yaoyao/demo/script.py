"""The demo's scripted model.

It knows one job, in which a check rejects lazy work and the tracer rejects a wrong total.
"""

import random
import time
from collections.abc import Iterator

from yaoyao.demo.endpoint import Call, Request, Say, typed

REQUEST = "Write memo.docx for the board: how did sales go this year, and what should we do next?"
READING_SECONDS = 1.5
REVENUE_IN_CENTS = {"North": 184_030_025, "South": 141_219_640, "West": 118_200_000}
ORDERS_IN_A_REGION = 80
BY_REGION = "SELECT region, sum(amount) AS revenue FROM t GROUP BY 1"
TOTAL = "SELECT sum(amount) AS total, count(*) AS orders FROM t"
NOTES = """\
# Notes on sales.csv

The file has one row for each order. The North brought in the most, and the West the least.
The queries above give the total, and the revenue of each region.
"""
RIGHT_TOTAL, WRONG_TOTAL = "$4,434,496.65", "$4,934,496.65"
ADVICE = "Put the next sales hire in the West. We estimate that this would add $250,000 a year."
MEMO = """\
# Sales this year

## Results

Revenue came to **{total}**, from 240 orders. The North brought in $1.8 million, which is 41.5% of it.

| Region | Revenue |
|---|---|
| North | $1,840,300 |
| South | $1,412,196 |
| West | $1,182,000 |

## Recommendation

{advice}
"""
PLAN = [
    Call(
        "workspace_assign_task",
        {
            "agentId": "Researcher",
            "title": "Work out the figures",
            "brief": "Query sales.csv, and note what you find in notes.md.",
            "acceptanceCriteria": [
                {"text": "The notes have substance", "check": {"path": "notes.md", "min_words": 20}}
            ],
        },
    ),
    Call(
        "workspace_assign_task",
        {
            "agentId": "Writer",
            "title": "Write the memo",
            "brief": "Turn the figures into memo.docx.",
            "acceptanceCriteria": [
                {
                    "text": "The memo has two sections",
                    "check": {"path": "memo.docx", "headings": ["Results", "Recommendation"]},
                }
            ],
            "dependsOn": ["Work out the figures"],
        },
    ),
]
FINISH = Call(
    "workspace_finish_team_task",
    {
        "status": "complete",
        "result": "The memo gives the year's revenue by region, and a next step.",
        "deliverables": ["memo.docx"],
    },
)
OFF_SCRIPT = "I am the demo's script, and know only one job. Connect a real model with `yaoyao serve` to ask for more."


def sales() -> bytes:
    """Made-up orders that add up to each region's revenue."""
    chance, lines = random.Random(1), ["order,region,amount"]
    for region, cents in REVENUE_IN_CENTS.items():
        weights = [chance.randrange(50, 150) for _order in range(ORDERS_IN_A_REGION)]
        amounts = [cents * weight // sum(weights) for weight in weights[1:]]
        for amount in [*amounts, cents - sum(amounts)]:
            lines.append(f"SO-{len(lines):03},{region},{amount / 100:.2f}")
    return "\n".join(lines).encode()


def answer(request: Request) -> Say:
    if "ping" in request.tools:
        return Say(calls=[Call("ping", {"word": "hello"})])
    if "submit_review" in request.tools:
        return _review(request)
    if REQUEST not in request.task or "New message from" in request.task:
        if "workspace_finish_team_task" in request.tools and REQUEST not in request.task and not request.step:
            return Say(calls=[Call("workspace_finish_team_task", {"status": "waiting", "result": OFF_SCRIPT})])
        return Say(_slowly(OFF_SCRIPT))
    replies = list({"Researcher": _researcher, "Writer": _writer}.get(request.agent, _lead)(request))
    return replies[request.step] if request.step < len(replies) else Say()


def _lead(request: Request) -> Iterator[Say]:
    if "The server sent the work back" in request.task and WRONG_TOTAL in request.task:
        words = f"The total was off by 500,000. The query gave {RIGHT_TOTAL}, so I am correcting it."
        yield Say(_slowly(words), [_memo(RIGHT_TOTAL, ADVICE), FINISH])
    elif "Files that count" in request.task:
        yield Say(_slowly("The memo looks fine to me, so I am handing it in."), [FINISH])
    elif "Assignments" not in request.task:
        yield Say(_slowly("Researcher works out the figures, then Writer turns them into the memo."), PLAN)


def _review(request: Request) -> Say:
    time.sleep(READING_SECONDS)
    reason = "It gives the year's sales, and says what to do next."
    finding = {"index": 0, "path": "memo.docx", "verdict": "met", "reason": reason, "quote": ADVICE.partition(".")[0]}
    estimate = {"path": "memo.docx", "status": "own", "reason": "The memo calls it an estimate."}
    return Say(calls=[Call("submit_review", {"findings": [finding], "claims": [estimate]})])


def _researcher(request: Request) -> Iterator[Say]:
    if "sent back" not in request.task:
        yield Say(_slowly("Done!", pause=1.2))
        return
    queries = [Call("query_table", {"path": "sales.csv", "sql": sql}) for sql in (TOTAL, BY_REGION)]
    share = Call("calculate", {"expression": "1840300.25 / 4434496.65 * 100"})
    notes = Call("write_file", {"path": "notes.md", "content": NOTES})
    yield Say(_slowly("You are right, I wrote nothing. Here are the figures."), [*queries, share, notes])


def _writer(request: Request) -> Iterator[Say]:
    yield Say(calls=[Call("read_file", {"path": "notes.md"})])
    yield Say(
        _slowly("I have the figures, and am writing the memo."),
        [_memo(WRONG_TOTAL, "Put the next sales hire in the West.")],
    )


def _memo(total: str, advice: str) -> Call:
    return Call("write_file", {"path": "memo.docx", "content": MEMO.format(total=total, advice=advice)})


def _slowly(text: str, pause: float = 0.1) -> Iterator[str]:
    return typed(text, pause)
