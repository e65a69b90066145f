"""The demo's model. It knows one job, in which a check and then the reviewer each send work back."""

import time
from collections.abc import Iterator

from yaoyao.demo.endpoint import Call, Request, Say, typed

REQUEST = "Write brief.md: a one-page brief on heat pumps for a homeowner, with a clear recommendation."

READING_SECONDS = 1.5

NOTES = """\
# Notes on heat pumps

- A heat pump moves heat instead of making it, so it gives about three units of heat for one of electricity.
- It works best at low water temperatures, which means good insulation and large radiators.
- Installing one costs more than a boiler. Running costs depend on the price of electricity against gas.
"""

BRIEF = """\
# Heat pumps for a homeowner

## How they work

A heat pump moves heat from the outside air into your home. For each unit of electricity it delivers
about **three units of heat**.

## Costs

| | Heat pump | Gas boiler |
|---|---|---|
| To install | Higher | Lower |
| Heat per unit of energy | About 3 | About 0.9 |

## Recommendation

There are good arguments on both sides.
"""
VAGUE = "There are good arguments on both sides."
ADVICE = "Insulate first, then replace the boiler with a heat pump when it wears out."

HEADINGS = {"path": "brief.md", "headings": ["How they work", "Costs", "Recommendation"]}
HAS_SECTIONS = {"text": "The brief has three sections", "check": HEADINGS}

PLAN = [
    Call(
        "workspace_assign_task",
        {
            "agentId": "Researcher",
            "title": "Gather the facts",
            "brief": "Note how heat pumps work and what they cost, in notes.md.",
            "acceptanceCriteria": [
                {"text": "The notes have substance", "check": {"path": "notes.md", "min_words": 40}}
            ],
        },
    ),
    Call(
        "workspace_assign_task",
        {
            "agentId": "Writer",
            "title": "Write the brief",
            "brief": "Turn the notes into brief.md.",
            "acceptanceCriteria": [HAS_SECTIONS],
            "dependsOn": ["Gather the facts"],
        },
    ),
]

FINISH = {
    "status": "complete",
    "result": "The brief explains how heat pumps work and what they cost, with a recommendation.",
    "deliverables": ["brief.md"],
}

OFF_SCRIPT = "I am the demo's script, and know only one job. Connect a real model with `yaoyao serve` to ask for more."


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
    if "The reviewer sent" in request.task:
        mend = Call("edit_file", {"path": "brief.md", "old": VAGUE, "new": ADVICE})
        words = "The reviewer is right: the brief gives no advice. I am mending that."
        yield Say(_slowly(words), [mend, Call("workspace_finish_team_task", FINISH)])
    elif "Files that count" in request.task:
        words = "The brief passed its checks, so I am handing it in."
        yield Say(_slowly(words), [Call("workspace_finish_team_task", FINISH)])
    elif "Assignments" not in request.task:
        yield Say(
            _slowly("Researcher gathers the facts, then Writer turns them into the brief."),
            PLAN,
        )


def _review(request: Request) -> Say:
    time.sleep(READING_SECONDS)
    if ADVICE in request.task:
        finding = {
            "verdict": "met",
            "reason": "It explains heat pumps and their costs, and says what to do first.",
            "quote": ADVICE,
        }
    else:
        finding = {
            "verdict": "not_met",
            "reason": "It has the heading Recommendation, but recommends nothing.",
            "quote": VAGUE,
        }
    return Say(calls=[Call("submit_review", {"findings": [{"index": 0, "path": "brief.md", **finding}]})])


def _researcher(request: Request) -> Iterator[Say]:
    if "sent back" not in request.task:
        yield Say(_slowly("Done!", pause=1.2))
        return
    words = "You are right, I wrote nothing. Here are the notes."
    yield Say(_slowly(words), [Call("write_file", {"path": "notes.md", "content": NOTES})])


def _writer(request: Request) -> Iterator[Say]:
    yield Say(calls=[Call("read_file", {"path": "notes.md"})])
    words = "I have read the notes, and am writing the brief with its three sections."
    yield Say(_slowly(words), [Call("write_file", {"path": "brief.md", "content": BRIEF})])


def _slowly(text: str, pause: float = 0.1) -> Iterator[str]:
    return typed(text, pause)
