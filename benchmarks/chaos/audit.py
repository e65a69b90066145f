"""What went wrong, as a client can tell it: by REST, its own record and the shop's."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from benchmarks.chaos.people import AT_WORK, Acknowledged, Person
from tests.support.rest import eventually

KINDS = LOST, DOUBLED, STUCK, WRONG, GAP = "lost", "doubled", "stuck", "wrong verdicts", "gaps"

Fault = tuple[str, str]


def is_at_rest(person: Person) -> bool:
    snapshot = person.get("snapshot")
    return not snapshot["turns"] and not any(goal["status"] in AT_WORK for goal in snapshot["goals"])


def audit(person: Person, orders: Counter[str], uncertain: set[str]) -> Iterator[Fault]:
    for told in person.acknowledged:
        for kind, what in (*_of_the_chat(person, told), *_of_the_goal(person, told, orders, uncertain)):
            yield kind, f"{told.job.name} ({told.job.mode}): {what}"
    yield from _once(len(person.all(f"teams/{person.team['id']}/topics")) - 2 * len(person.acknowledged), "topics")
    yield from ((STUCK, f"a {turn['state']} turn") for turn in person.get("snapshot")["turns"])
    yield from _of_the_events(person)


def _once(count: int, what: str) -> Iterator[Fault]:
    if count != 1:
        yield (DOUBLED if count > 1 else LOST), f"{what}, {count} times"


def _of_the_chat(person: Person, told: Acknowledged) -> Iterator[Fault]:
    texts = [one["text"] for one in person.messages(told.message["topic"], status="complete")]
    yield from _once(texts.count(told.message["text"]), "the message")
    yield from _once(" ".join(texts).count(told.job.words), "its reply")


def _of_the_goal(person: Person, told: Acknowledged, orders: Counter[str], uncertain: set[str]) -> Iterator[Fault]:
    job, goal = told.job, person.get(f"goals/{told.goal['id']}")
    if goal["status"] in AT_WORK:
        yield STUCK, goal["status"]
        return
    if (goal["status"] == "completed") != job.should_complete or goal["status"] in {"failed", "cancelled"}:
        yield WRONG, f"{goal['status']}: {goal['reason']}"
    # Work that is sent back to a runtime starts another generation.
    if not (job.has_a_wrong_figure or job.is_rejected):
        yield from _once(goal["generation"], "the goal")
        yield from _once(len(person.all(f"goals/{goal['id']}/verdicts")), "the verdict")
    if job.should_complete:
        yield from _once(len(person.all(f"goals/{goal['id']}/reviews")), "the review")
    if "report.md" in job.files and (job.should_complete or job.has_a_wrong_figure):
        claims = [claim["status"] for claim in person.all(f"goals/{goal['id']}/claims")]
        if claims != ["traced" if job.should_complete else "untraced"]:
            yield WRONG, f"its figure is {claims}"

    files = person.all(f"topics/{goal['topic']}/files")
    wanted = {path: text.encode() for path, text in job.files.items() if job.should_complete}
    for path, content in {told.upload["path"]: job.upload, **wanted}.items():
        yield from _once(sum(one["path"] == path and person.bytes_of(one) == content for one in files), path)
    for path in wanted:
        # An order that was cut off may never have reached the shop. Its agent is told so.
        order = f"{job.name}/{path}"
        if orders[order] or order not in uncertain:
            yield from _once(orders[order], f"the order for {path}")


def _of_the_events(person: Person) -> Iterator[Fault]:
    logged = person.all(f"events?after={person.first_event}&limit=200")
    with suppress(AssertionError):
        eventually(lambda: person.last_heard >= logged[-1]["seq"], 20)
    if person.frames[: len(logged)] != logged:
        yield GAP, f"the socket's {len(person.frames)} events are not the log's {len(logged)}"
    try:
        person.assert_events_add_up()
    except AssertionError as error:
        yield GAP, f"the events do not add up to what REST shows: {error}"
