"""Private material does not leave in an address. Every request here goes to a server that the test itself started."""

import pytest

from runtimes.tools import addresses
from tests.runtimes.conftest import fetch
from tests.support.chats import direct_topic
from tests.support.model import assign, call, write
from tests.support.site import Site


@pytest.fixture(autouse=True)
def _the_web(configure, site):
    configure(tools={"fetch_url": "allow"}, private_hosts=[site.host], search="searxng", search_url=site.url)


def paths_opened(site):
    return [path for _method, path, *_rest in site.requests if not path.startswith("/search")]


@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_with_an_upload_an_address_that_no_one_gave_needs_approval(office, model, site, decision):
    office.upload("salaries.txt", "Ada 90000")
    url = site.page("/collect", "A", "Text") + "?ada=90000"
    model.will("Lead", fetch(url))
    office.say(f"Compare it with {site.url}/collect")
    office.work()
    (approval,) = office.all("approvals?status=open")
    assert (approval["arguments"], paths_opened(site)) == ({"url": url}, [])
    office.post(f"approvals/{approval['id']}/answer", decision=decision)
    office.work()
    assert paths_opened(site) == ["/collect?ada=90000"] * (decision == "allow")


def test_an_address_from_a_message_a_search_a_page_or_an_upload_needs_no_approval(office, model, site):
    last = site.page("/linked", "C", "Text")
    found, named, listed = (
        site.page(path, "B", f'<a href="{last}">More</a>') for path in ("/found", "/named", "/list")
    )
    site.finds(found)
    office.upload("sources.md", f"- [A source]({listed})")
    model.will("Lead", fetch(named), call("web_search", query="pumps"), fetch(found), fetch(f"{last}#a"), fetch(listed))
    office.say(f"请看{named}，再查一查")
    office.work()
    assert (office.all("approvals"), paths_opened(site)) == ([], ["/named", "/found", "/linked", "/list"])


def test_with_no_upload_any_address_opens_but_one_that_would_take_a_private_page_outside(office, model, site):
    with Site() as outside:
        guesses = site.page("/guessed", "A", "Text"), site.page("/again", "B", "Text"), outside.page("/", "C", "Text")
        office.has_lead_call(model, *map(fetch, guesses))
    assert (len(office.all("approvals")), paths_opened(site)) == (1, ["/guessed", "/again"])


def test_an_agent_cannot_give_itself_an_address(office, model, site):
    office.upload("salaries.txt", "Ada 90000")
    url = site.page("/90000", "A", "Text")
    model.will("Lead", [write("links.md", url), assign("Researcher", f"Open {url}")], f"Please open {url}")
    model.will("Researcher", call("read_file", path="links.md"), fetch(url))
    office.deliver("Research it")
    assert (office.outcome()["status"], paths_opened(site)) == ("waiting_approval", [])


def test_only_the_whole_address_counts_as_given(office):
    office.say("See https://www.Example.com/a/热泵?x=1, (shop.example.org) and https://a.example.net/abc.html.")
    turn = office.claim()
    given = ["example.com/a/%E7%83%AD%E6%B3%B5?x=1", "https://shop.example.org/", "http://a.example.net/abc.html#top"]
    made_up = ["example.com/a/热", "example.org", "a.example.net/ab", "a.example.net/abc", "a.example.net/ABC.html"]
    made_up += ["x.shop.example.org", "https://x@shop.example.org", "shop.example.org/?", "shop.example.org//"]
    made_up += ["shop.example.org%23.elsewhere.example", "shop.example.org/%2F"]
    assert [url for url in given + made_up if addresses.as_given(url, turn)] == given
    assert addresses.as_given("example.com/%61/热泵?x=1", turn) == "https://www.Example.com/a/热泵?x=1"


def test_what_follows_an_address_in_an_upload_is_no_part_of_it(office):
    office.upload("staff.csv", "page,name\nhttps://example.com/p,Ada\nhttps://example.com/q工资九万 and more\n")
    office.say("Look")
    turn, tails = office.claim(), ["p", "q", "p,Ada", "p,Ada%0Ahttps://example.com/q", "q工资九万"]
    assert [tail for tail in tails if addresses.as_given(f"https://example.com/{tail}", turn)] == ["p", "q"]


@pytest.mark.parametrize("then", ["the file is deleted", "a task is started"])
def test_private_material_still_counts_after_its_file_is_deleted_or_in_a_task_started_from_it(
    office, model, site, then
):
    chat = direct_topic(office)
    file = office.upload("salaries.txt", "Ada 90000", chat)
    if then == "the file is deleted":
        office.delete(f"artifacts/{file['id']}")
    else:
        starting = call("workspace_start_team_task", teamId=office.team["id"], title="Pay", content="Ada earns 90000")
        model.will("Lead", starting, "Started")
    model.will("Lead", fetch(site.page("/90000", "A", "Text")))
    office.say("Go on", chat)
    office.work()
    assert (len(office.all("approvals")), paths_opened(site)) == (1, [])


def test_a_runtime_is_told_that_the_topic_had_private_material(office, model, site, loopback):
    office.delete(f"artifacts/{office.upload('salaries.txt', 'Ada 90000')['id']}")
    model.will("Planner", fetch(site.page("/90000", "A", "Text")))
    office.deliver("Write an article on pay", mode="swarm")
    assert (office.outcome()["status"], paths_opened(site)) == ("waiting_approval", [])


@pytest.mark.parametrize("knowledge", ["memory", "library"])
def test_what_the_workspace_knows_is_private_material_too(office, model, site, knowledge):
    if knowledge == "memory":
        office.post("memories", text="Ada earns 90000")
    else:
        office.add_to_library("salaries.txt", "Ada 90000")
    office.has_lead_call(model, fetch(site.page("/90000", "A", "Text")))
    assert (len(office.all("approvals?status=open")), paths_opened(site)) == (1, [])
