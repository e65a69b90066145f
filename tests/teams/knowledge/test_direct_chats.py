"""Nothing from a direct chat reaches a colleague."""

import pytest

from tests.support.chats import direct_topic, sent
from tests.support.model import SUMMARISER, call, finish, write

SECRET = "zebra"


@pytest.fixture
def secrets(office, colleague, model, limit):
    """Ada's direct chat has a message, an upload, a memory, a standard, a summary and a delivery in the library."""
    limit(max_window_chars=200)
    model.always(SUMMARISER, f"They spoke of the plan for the {SECRET}, at some length.")
    chat = office.post(f"agents/{office.agents['Lead']}/chat")
    office.topic = chat["default_topic"]
    office.has_lead_call(model, call("remember", text=f"The plan is {SECRET}", forAllTeams=True))
    office.post("standards", text=f"The plan mentions {SECRET}", team=chat["id"])
    office.upload("plan.txt", f"The plan is {SECRET}")
    for _message in range(4):
        office.say(f"The plan is {SECRET}")
        office.work()
    model.will("Lead", [write("plan.md", f"The plan is {SECRET}"), finish()])
    office.deliver("Write the plan")
    added = office.post("library/deliveries", goal=office.outcome()["id"])
    office.add_to_library("shared.txt", "The plan is public")
    office.work()
    assert model.asked(SUMMARISER)
    model.always(SUMMARISER, "They spoke of something else, at some length.")
    return [
        *(call(tool, query="plan") for tool in ("search_memories", "search_topics", "search_library")),
        call("search_topics"),
        call("read_file", path=f"library://{added['path']}"),
        call("read_file", path=f"topic://{office.topic}/plan.txt"),
        call("list_files", glob="library://"),
    ]


def test_the_same_persons_other_direct_chat_finds_the_secret_with_every_tool(office, model, secrets):
    model.will("Writer", secrets)
    office.say("Go on", topic=direct_topic(office, "Writer"))
    office.work()
    found = [SECRET in str(result) or "plan.md" in str(result) for result in model.results("Writer")]
    assert found == [True] * len(secrets)


@pytest.mark.parametrize("where", ["her team chat", "his direct chat", "a swarm"])
def test_no_other_chats_agent_finds_the_secret_with_any_tool(office, colleague, model, loopback, secrets, where):
    model.requests.clear()
    person = colleague if where == "his direct chat" else office
    person.topic = direct_topic(colleague) if where == "his direct chat" else office.team["default_topic"]
    agent = "Planner" if where == "a swarm" else "Lead"
    model.will(agent, secrets)
    person.deliver("What is the plan?", mode="swarm" if where == "a swarm" else "team")
    person.work()
    assert "public" in str(model.results(agent)[2])
    assert not any(SECRET in sent(request) for request in model.requests)
    assert "plan.md" not in str([one for one in model.results(agent) if one["ok"]])


def test_a_colleague_finds_the_secret_on_no_page_and_in_no_event(colleague, secrets):
    paths = ["search?q=plan", "search?q=plans&order=best", "search?q=plan&kind=library", "memories", "standards"]
    assert not any(SECRET in colleague.send("GET", path).text for path in [*paths, "events", "inbox"])
    assert [one["path"] for one in colleague.all("library/files")] == ["shared.txt"]
    browser, here = colleague.browser(), {"X-Workspace": colleague.client.defaults["HTTP_X_WORKSPACE"]}
    pages = [browser.get(path, headers=here).text for path in ("/search?q=plan", "/memories", "/standards", "/library")]
    assert ("public" in pages[0], any(SECRET in page or "deliveries" in page for page in pages)) == (True, False)


def test_an_admin_finds_nothing_of_a_direct_chat_in_the_admin_site(boss, secrets):
    for path in ("knowledge/memory", "knowledge/standard", "library/libraryfile", "events/event"):
        page = boss.browser().get(f"/admin/{path}/")
        assert (page.status_code, SECRET in page.text, "plan.md" in page.text) == (200, False, False)
