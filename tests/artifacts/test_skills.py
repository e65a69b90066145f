import pytest

from artifacts.skills import manifest
from tests.support.documents import zipped
from tests.support.model import call, finish, write
from tests.support.stored import blobs


def skill(name="invoices", description="Makes invoices.", body="Number them from 100."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def names(office):
    return [one["name"] for one in office.all("skills") if not one["is_built_in"]]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# Invoices\n", 1, "must begin with"),
        ("---\nname: a\ndescription: b\n", 1, "No second line"),
        ("---\nname: a\n---\n", 1, "no “description”"),
        ("---\nname: a\ndescription: Use when: asked\n---\n", 3, "not valid YAML"),
        ('---\nname: a\ndescription: "Open\nlicense: MIT\n---\n', 3, "not valid YAML"),
        ("---\nname: a\n\tdescription: b\n---\n", 3, "not valid YAML"),
        ("---\nname: a\ndescription: b\nname: c\n---\n", 4, "given twice"),
        ("---\n- a\n---\n", 2, "must have fields"),
        ("---\nname: a\ndescription:\n  - b\n---\n", 3, "must be a text"),
        ("---\nname: a\ndescription: b\nmetadata: c\n---\n", 4, "must be a map"),
        (f"---\nname: a\ndescription: b\nx: {'[' * 3000}\n---\n", 1, "not valid YAML"),
        (skill(description="x" * 1025), 3, "1 to 1,024"),
        (skill(description='""'), 3, "1 to 1,024"),
        (skill("a" * 65), 2, "1 to 64"),
        *((skill(name), 2, "lower-case") for name in ("PDF", "-pdf", "pdf-", "a--b", "a b", "a/b")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_broken_skill_is_refused_with_its_line(text, line, cause):
    with pytest.raises(manifest.BrokenSkill, match=f"SKILL.md, line {line}: .*{cause}"):
        manifest.parse(text)


def test_a_skill_as_people_save_it_is_read_like_a_clean_one():
    text = "\ufeff\n---\nname: 2027\ndescription: >\n  Makes\n  invoices.\nversion: 1\n"
    text += "metadata:\n  a: b\n--- \nBody\n---\nMore"
    found = manifest.parse(text.replace("\n", "\r\n"), folder="2027-main")
    assert (found.name, found.description, found.body) == ("2027", "Makes invoices.", "Body\n---\nMore")


def test_a_zip_may_hold_several_and_one_broken_skill_refuses_it_whole(office):
    before = blobs()
    good = {"all/invoices/SKILL.md": skill(), "all/invoices/scripts/a.py": "print(1)", "all/README.md": "Skills"}
    for files, cause in [
        ({**good, "all/b/SKILL.md": skill("c")}, "b/SKILL.md, line 2: The name must be that of the skill's folder"),
        ({"other/SKILL.md": skill()}, "folder, “other”"),
        ({"README.md": "None"}, "holds no SKILL.md"),
    ]:
        assert cause in office.send_file("skills", "s.zip", zipped(files)).json()["message"]
    assert (names(office), blobs()) == ([], before)
    added = office.send_file("skills", "s.zip", zipped({**good, "all/b/skill.md": skill("b")})).json()
    assert (added["files"], names(office)) == (["scripts/a.py"], ["b", "invoices"])
    assert office.refused("POST", "skills", text=skill())["status"] == 409


def test_only_its_agent_sees_its_description_and_reads_the_rest_on_demand(office, model):
    office.send_file("skills", "s.zip", zipped({"SKILL.md": skill(), "references/vat.md": "VAT is due"}))
    opening = [call("use_skill", name="invoices"), call("read_file", path="skill://invoices/references/vat.md")]
    assert [one["ok"] for one in office.has_lead_call(model, *opening)] == [False, False]
    assert "invoices" not in model.requests[0].instructions
    assert "no skill" in office.refused("PATCH", f"agents/{office.agents['Lead']}", skills=["nothing"])["message"]
    office.patch(f"agents/{office.agents['Lead']}", skills=["invoices"])
    assert [one["content"] for one in office.has_lead_call(model, *opening)] == ["Number them from 100.", "VAT is due"]
    assert ("invoices: Makes invoices." in (told := model.requests[-1].instructions), "from 100" in told) == (
        True,
        False,
    )


def test_its_script_runs_in_the_sandbox_and_is_no_file_of_the_topic(office, model, bubblewrap):
    script = "#!/bin/sh\nuname -n > out.txt\n"
    office.send_file("skills", "s.zip", zipped({"SKILL.md": skill(), "scripts/run.sh": script}))
    office.patch(f"agents/{office.agents['Lead']}", skills=["invoices"])
    office.has_lead_call(model, call("run_command", command="/tmp/skills/invoices/scripts/run.sh"))
    assert (office.files(), office.read(office.newest("out.txt"))) == ([("out.txt", 1)], "sandbox\n")


def test_a_skill_grants_no_tool(office, model, configure):
    configure(tools={"run_command": "deny"})
    office.post("skills", text=skill().replace("---\nN", "allowed-tools: Bash run_command\n---\nN"))
    office.patch(f"agents/{office.agents['Lead']}", skills=["invoices"])
    used, ran = office.has_lead_call(model, call("use_skill", name="invoices"), call("run_command", command="true"))
    assert (used["ok"], ran["code"]) == (True, "denied")


def test_a_runs_temporary_agents_have_the_teams_skills(office, model, loopback):
    office.patch(f"agents/{office.agents['Writer']}", skills=["research-report"])
    model.will("Planner", call("use_skill", name="research-report"), [write("a.md", "A note"), finish()])
    office.deliver(mode="swarm")
    office.work()
    assert "Cite the source" in model.results("Planner")[0]["content"]


def test_three_are_built_in_and_a_workspace_can_have_its_own_version(office, outsider):
    built_in = {one["name"]: one["id"] for one in office.all("skills")}
    assert list(built_in) == ["code-change", "data-analysis", "research-report"]
    office.patch(f"agents/{office.agents['Lead']}", skills=[built_in["code-change"]])
    assert office.refused("DELETE", f"skills/{built_in['code-change']}")["status"] == 409
    own = office.ok("PUT", f"skills/{built_in['code-change']}", {"text": skill("code-change")})
    assert (names(office), names(outsider)) == (["code-change"], [])
    office.delete(f"skills/{own['id']}")
    assert office.get(f"agents/{office.agents['Lead']}")["skills"] == ["code-change"]


def test_a_skill_from_the_page_is_given_to_its_agents_and_they_keep_it_when_it_is_renamed(office):
    lead, browser = office.agents["Lead"], office.browser()
    assert "line 2" in browser.post("/skills/new", {"text": skill("Bad"), "agents": [lead]}).text
    browser.post("/skills/new", {"text": skill(), "agents": [lead]})
    (path,) = (f"skills/{one['id']}" for one in office.all("skills") if one["name"] == "invoices")
    office.ok("PUT", path, {"text": skill("bills")})
    assert office.get(f"agents/{lead}")["skills"] == ["bills"]
    office.delete(path)
    assert office.get(f"agents/{lead}")["skills"] == []


def test_a_long_list_of_skills_stays_within_its_budget_and_describes_the_relevant_one(office, model):
    many = {f"task-{n}/SKILL.md": skill(f"task-{n}", "Does a chore. " * 70) for n in range(49)}
    office.send_file("skills", "s.zip", zipped({**many, "zoo/SKILL.md": skill("zoo", "Feeds walruses.")}))
    office.patch(f"agents/{office.agents['Lead']}", skills=names(office))
    office.say("Feed the walrus")
    office.work()
    task = model.requests[0].task
    assert ("zoo: Feeds walruses." in task, "task-48" in task, len(task) < 3800) == (True, True, True)
