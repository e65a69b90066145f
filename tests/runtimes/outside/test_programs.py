"""An ACP program, under the same authority as a model."""

import json
import os
import socket
import uuid

import pytest
from django.conf import settings

from teams.turns import leases
from tests.support.documents import zipped
from tests.support.model import call, checked, finish, http_error
from tests.support.office import in_background
from tests.support.outside import TINY, alive, hire
from tests.support.rest import eventually
from yaoyao.worker import sweep


@pytest.fixture
def tiny(boss, bubblewrap):
    profile = hire(boss, "Tiny", kind="acp", command=TINY, can_manage_team=True)
    boss.change = lambda **fields: boss.patch(f"profiles/{profile['id']}", **fields)
    return boss


def run(office, code, **more):
    office.say(f"@Tiny «{code}»", **more)
    office.work()
    return [one for one in office.replies(more.get("topic")) if one["author"]["name"] == "Tiny"][-1]


def value_of(office, expression, **more):
    reply = run(office, f"say([{expression}])", **more)
    assert reply["status"] == "complete", reply["detail"]
    return json.loads(reply["text"])[0]


def test_its_words_stream_and_its_usage_counts(tiny):
    tiny.change(input_price="1", output_price="2")
    tiny.say("@Tiny «say('Hm', 'agent_thought_chunk'); say('One '); time.sleep(1); say('two')»")
    with in_background(tiny.work):
        eventually(lambda: tiny.messages(status="streaming", text="One"))
    (reply,), (turn,) = tiny.replies(), tiny.turns()
    assert (reply["text"], reply["reasoning"], reply["status"]) == ("One two", "Hm", "complete")
    assert (turn["usage"]["total_tokens"], float(turn["usage"]["cost_usd"])) == (100, 130e-6)


def test_it_has_one_session_in_each_topic_and_is_told_only_what_is_new(tiny):
    first = value_of(tiny, "session")
    tiny.say("@Tiny «tool('ask_user', question='Now?'); say('Spoken')»")
    with in_background(tiny.work):
        (question,) = eventually(lambda: tiny.all("approvals"))
        tiny.say("@Writer the password is turnip")
        tiny.post(f"approvals/{question['id']}/answer", text="Now")
    again, was_loaded, prompt = value_of(tiny, "[session, was_loaded, prompt]")
    assert (again, was_loaded, "turnip" in prompt, first in prompt) == (first, True, True, False)
    assert value_of(tiny, "[was_loaded, os.listdir(os.environ['HOME'])]", topic=tiny.new_topic()) == [
        False,
        ["last.py"],
    ]


def test_it_gets_a_new_session_when_its_old_one_holds_a_deleted_memory(tiny):
    memory = tiny.post("memories", text="The code is turnip")
    assert "turnip" in value_of(tiny, "prompt")
    tiny.delete(f"memories/{memory['id']}")
    assert value_of(tiny, "was_loaded") is False


def test_it_works_on_the_files_and_its_changes_become_versions(tiny):
    for name in ("keep.txt", "change.txt", "drop.txt"):
        tiny.upload(name, "old")
    code = """
Path('change.txt').write_text('new'); os.remove('drop.txt'); os.makedirs('a/node_modules')
Path('a/new.md').write_text(Path('keep.txt').read_text()); Path('a/node_modules/x').touch()
seen = tool('read_file', path='a/new.md')['content']
tool('write_file', path=os.path.abspath('b/ours.md'), content='by tool')
say([seen, Path('b/ours.md').read_text()])"""
    assert json.loads(run(tiny, code)["text"]) == ["old", "by tool"]
    newest = {one["path"]: one for one in reversed(tiny.all(f"topics/{tiny.topic}/files"))}
    versions = {path: one["version"] for path, one in newest.items()}
    assert versions == {"keep.txt": 1, "change.txt": 2, "drop.txt": 2, "a/new.md": 1, "b/ours.md": 1}
    assert (tiny.read(newest["change.txt"]), newest["drop.txt"]["deleted"]) == ("new", True)


def test_no_link_that_it_makes_is_followed(tiny, tmp_path):
    (tmp_path / "secret").write_text("The server's")
    code = f"""
os.symlink('{tmp_path}/secret', 'stolen.txt'); os.symlink('{tmp_path}', 'out'); os.mkfifo('pipe')
tool('write_file', path='out/secret', content='Overwritten'); say('Done')"""
    assert run(tiny, code)["status"] == "complete"
    assert (tiny.files(), (tmp_path / "secret").read_text()) == ([("out/secret", 1)], "The server's")
    (notice,) = tiny.messages(outcome="failed")
    assert all(f"{name} is not a plain file" in notice["text"] for name in ("stolen.txt", "out", "pipe"))


def test_it_cannot_overwrite_a_version_that_came_while_it_worked(tiny):
    tiny.upload("notes.txt", "First")
    tiny.say("@Tiny «say('Begun'); tool('ask_user', question='Now?'); Path('notes.txt').write_text('Mine')»")
    with in_background(tiny.work):
        (question,) = eventually(lambda: tiny.all("approvals"))
        tiny.upload("notes.txt", "Second")
        tiny.post(f"approvals/{question['id']}/answer", text="Now")
    assert tiny.read(tiny.newest("notes.txt")) == "Second"
    assert "wrote version 2 of notes.txt" in tiny.messages(outcome="failed")[0]["text"]


def test_it_is_confined_unless_it_is_trusted(tiny, outsider, monkeypatch):
    monkeypatch.setenv("SERVERS_OWN", "1")
    hidden = outsider.upload("theirs.txt", "Another workspace's")["sha256"]
    paths = [str(settings.DATA_DIR), str(settings.MEDIA_ROOT / hidden[:2] / hidden), f"/proc/{os.getpid()}/environ"]
    with socket.create_server(("127.0.0.1", 0)) as port:
        dial = f"__import__('socket').socket().connect_ex({port.getsockname()}) == 0"
        look = f"[list(map(os.path.exists, {paths})), {dial}, sorted({{*os.environ}} - {{'PWD'}})]"
        tiny.change(environment={"MINE": "yes"})
        variables = ["HOME", "LANG", "MINE", "PATH"]
        for change, confinement, expected in [
            ({}, "confined", [[False] * 3, False, variables]),
            ({"reaches_network": True}, "confined_with_network", [[False] * 3, True, variables]),
            ({"is_trusted": True}, "trusted", [[True, os.geteuid() != 0, True], True, variables]),
        ]:
            tiny.change(**change)
            assert value_of(tiny, look) == expected
            assert tiny.all("profiles?name=Tiny")[0]["confinement"] == confinement


def test_with_no_sandbox_only_a_trusted_program_runs(tiny, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert "bubblewrap is not installed" in run(tiny, "say('Ran')")["detail"]
    tiny.change(is_trusted=True)
    assert run(tiny, "say('Ran')")["text"] == "Ran"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('Out of cheese with ' + os.environ['KEY'])", "exited with code 1. (Out of cheese with [key])"),
        ("time.sleep(60)", "silent for 2 seconds"),
        ("print('Segmentation fault', flush=True); time.sleep(60)", "no message of its protocol: “Segmentation fault”"),
        ("while True: sys.stdout.write('x' * 9999)", "MAX_PROGRAM_OUTPUT_BYTES"),
        ("while True: sys.stderr.write('x' * 9999)", "MAX_PROGRAM_OUTPUT_BYTES"),
        ("while True: say('word ' * 100)", "MAX_REPLY_CHARS"),
        ("while True: tool('list_files')", "MAX_REPEATED_CALLS"),
        ("os.chdir(os.environ['HOME']); [(os.mkdir('d'), os.chdir('d')) for _ in range(1100)]; input()", "nested"),
        ("result = {'stopReason': 7}", "breaks the protocol"),
        ("result = {'stopReason': 'refusal'}", "gave up (refusal)"),
    ],
    ids=["exits", "hangs", "garbage", "floods", "floods its log", "babbles", "loops", "digs", "wrong shape", "refuses"],
)
def test_a_program_that_misbehaves_fails_its_turn_and_leaves_no_process(tiny, limit, code, cause):
    limit(max_program_output_bytes=500_000, max_reply_chars=10_000)
    mark = str(uuid.uuid4().int % 10**9)
    tiny.change(first_token_seconds=2 if "silent" in cause else 30, environment={"KEY": "sk-its-own-key"})
    reply = run(tiny, f"subprocess.Popen(['sleep', '{mark}'], start_new_session=True, stdout=-3, stderr=-3)\n{code}")
    assert (reply["status"], cause in reply["detail"]) == ("failed", True), reply["detail"]
    eventually(lambda: not alive(f"^sleep {mark}"), 5)
    assert run(tiny, "say('Better')")["text"] == "Better"


def test_a_turn_that_is_called_off_as_its_port_closes_leaves_the_next_one_unharmed(tiny, limit):
    limit(max_reply_chars=300, first_token_seconds=5)
    for _try in range(3):
        assert "MAX_REPLY_CHARS" in run(tiny, "[say('x') for _ in range(301)]")["detail"]


def test_its_files_outlast_the_end_of_its_time(tiny):
    tiny.change(turn_seconds=3)
    reply = run(tiny, "Path('draft.md').write_text('So far'); input()")
    assert ("limit of 3 seconds" in reply["detail"], tiny.files()) == (True, [("draft.md", 1)])


def test_taking_trust_away_stops_it(tiny):
    tiny.change(is_trusted=True)
    tiny.say("@Tiny «say('Begun'); input()»")
    with in_background(tiny.work):
        eventually(lambda: tiny.messages(text="Begun"))
        tiny.change(is_trusted=False, reaches_network=True)
    assert tiny.turns()[0]["state"] == "cancelled"


def test_a_grant_dies_with_its_permission_and_with_its_turn(tiny):
    # It ignores the cancel that follows the revocation, and calls all the same.
    create = "tool('workspace_create_agent', name='Late', instructions='x')"
    tiny.say(f"@Tiny «say(servers[0]['headers'][0]['value']); input(); {create}»")
    with in_background(tiny.work):
        (reply,) = eventually(lambda: [one for one in tiny.replies() if one["text"]])
        tiny.patch(f"agents/{tiny.agents['Tiny']}", can_manage_team=False)
    assert tiny.all("agents?name=Late") == []
    assert value_of(tiny, f"post(servers[0]['url'], {{}}, Authorization='{reply['text']}')") == "401"


def test_a_held_call_is_a_new_call_once_the_files_have_changed(tiny, limit):
    limit(approval_wait_seconds=0)
    tiny.change(tools={"run_command": "ask"})
    run(tiny, "Path('a.txt').write_text(str(was_loaded)); say(tool('run_command', command='cat a.txt'))")
    tiny.post(f"approvals/{tiny.all('approvals')[0]['id']}/answer", decision="allow")
    tiny.work()
    assert [one["status"] for one in tiny.all("approvals")] == ["open", "answered"]


def test_a_request_that_it_has_stopped_waiting_for_is_withdrawn(tiny):
    ask = "__import__('threading').Thread(target=permit, args=['deploy'], daemon=True).start()"
    run(tiny, f"{ask}; time.sleep(2); say('Never mind')")
    assert ([one["status"] for one in tiny.all("approvals")], tiny.turns()[0]["state"]) == (["cancelled"], "done")


@pytest.mark.parametrize("is_trusted", [False, True])
def test_stop_cancels_the_prompt_and_ends_all_that_the_program_started(tiny, is_trusted):
    tiny.change(is_trusted=is_trusted)
    mark = str(uuid.uuid4().int % 10**9)
    code = f"subprocess.Popen(['sleep', '{mark}'], start_new_session=True); say('Begun'); heard = input()"
    code += "; open('late', 'w'); print(heard, file=open('../home/heard', 'w'))"
    tiny.say(f"@Tiny «{code}»")
    with in_background(tiny.work):
        eventually(lambda: tiny.messages(text="Begun") and alive(f"^sleep {mark}"))
        tiny.post(f"topics/{tiny.topic}/stop")
    assert (tiny.turns()[0]["state"], tiny.files()) == ("cancelled", [])
    (heard,) = settings.DATA_DIR.glob(f"programs/{tiny.topic}/*/home/heard")
    assert json.loads(heard.read_text())["method"] == "session/cancel"
    eventually(lambda: not alive(f"^sleep {mark}"), 5)


@pytest.mark.parametrize(("decision", "chosen"), [("allow", "allow_once"), ("deny", "reject_once")])
def test_a_request_for_permission_is_an_approval(tiny, decision, chosen):
    tiny.say("@Tiny «say('First'); say([permit('Edit a.md', 'edit'), permit('rm -r build')])»")
    with in_background(tiny.work):
        (approval,) = eventually(lambda: tiny.all("approvals"))
        tiny.post(f"approvals/{approval['id']}/answer", decision=decision)
    assert approval["arguments"] == {"step": "rm -r build", "details": {"command": "rm -r build"}}
    assert [one["text"] for one in tiny.replies(kind="text")] == ["First", json.dumps(["allow_once", chosen])]


def test_an_approval_that_no_one_answers_parks_the_turn_and_holds_for_one_call(tiny, limit):
    limit(approval_wait_seconds=0)
    run(tiny, "answers = [permit('deploy')]; answers[0] == 'cancelled' or say([was_loaded, answers, permit('deploy')])")
    (first,) = tiny.all("approvals")
    assert tiny.turns()[0]["state"] == "parked"
    limit(approval_wait_seconds=30)
    tiny.post(f"approvals/{first['id']}/answer", decision="allow")
    with in_background(tiny.work):
        (second,) = eventually(lambda: tiny.all("approvals?status=open"))
        tiny.post(f"approvals/{second['id']}/answer", decision="deny")
    assert json.loads(tiny.replies()[-1]["text"]) == [True, ["allow_once"], "reject_once"]


def test_a_lent_model_is_charged_call_by_call_and_its_key_stays_here(tiny, profile, model):
    tiny.change(model_profile=str(profile.id))
    seen = value_of(tiny, "[think(), think(), dict(os.environ), post(os.environ['OPENAI_BASE_URL'] + '/models', {})]")
    assert ("Done" in seen[0], "sk-secret-key" in str(seen), seen[3]) == (True, False, "401")
    assert {(one.body["model"], one.headers["authorization"]) for one in model.asked("Inner")} == {
        ("scripted", "Bearer sk-secret-key")
    }
    assert tiny.turns()[0]["usage"]["model_calls"] == 2


@pytest.mark.parametrize("status", [401, 200])
def test_a_failure_of_its_model_is_a_failed_turn_and_no_reply(tiny, profile, model, status):
    tiny.change(model_profile=str(profile.id))
    model.will("Inner", http_error(status, "Bad key sk-secret-key"))
    reply = run(tiny, "say('Error ' + think()); time.sleep(0.2)")
    assert (reply["status"], reply["text"], "Bad key" in reply["detail"]) == ("failed", "", True)
    assert "sk-secret-key" not in reply["detail"]


TWO_CALLS = """
url, key = os.environ['OPENAI_BASE_URL'] + '/chat/completions', 'Bearer ' + os.environ['OPENAI_API_KEY']
messages = [{'role': 'system', 'content': 'You are Inner.' + ' word' * 2000}, {'role': 'user', 'content': 'Go'}]
body = {'messages': messages, 'tools': [{'type': 'function', 'function': {'name': 'look'}}]}
messages.append(json.loads(post(url, body, Authorization=key))['choices'][0]['message'])
messages.append({'role': 'tool', 'tool_call_id': messages[-1]['tool_calls'][0]['id'], 'content': '{"ok": true}'})
say(post(url, {**body, 'stream': True}, Authorization=key))
"""


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_lent_model_with_another_api_takes_tools_and_its_cache_is_booked(tiny, profile, model, provider, name):
    mock = provider(name)
    tiny.change(model_profile=str(profile.id))
    model.will("Inner", call("look", at="it"), "I see", http_error(401))
    reply, usage = run(tiny, TWO_CALLS), tiny.turns()[0]["usage"]
    assert (mock.refusals, '"content": "I see"' in reply["text"], reply["text"][-6:]) == ([], True, "[DONE]")
    assert (usage["model_calls"], usage["cached_tokens"]) == (2, mock.bills[1].cache_read)
    assert 0 < usage["cached_cost_usd"] < usage["cost_usd"]
    one_call = TWO_CALLS.partition("messages.append")[0] + "post(url, body, Authorization=key)"
    assert "API key of “default” was refused" in run(tiny, one_call)["detail"]


def test_the_cache_and_the_cost_that_it_reports_are_booked(tiny):
    counts = "result['usage'] = {'totalTokens': 1000, 'inputTokens': 90, 'outputTokens': 10, 'cachedReadTokens': 900}"
    for total in (0.25, 0.75):
        cost = {"amount": total, "currency": "USD"}
        run(tiny, f"say('Hi'); {counts}; update('usage_update', used=1, size=9, cost={cost})")
    booked = [
        (one["usage"]["input_tokens"], one["usage"]["cached_tokens"], one["usage"]["cost_usd"]) for one in tiny.turns()
    ]
    assert booked == [(990, 900, 0.25), (990, 900, 0.5)]


def test_a_budget_stops_it_in_mid_prompt_and_its_files_are_kept(tiny, profile, model):
    tiny.change(model_profile=str(profile.id))
    tiny.patch(f"teams/{tiny.team['id']}", lead=tiny.agents["Tiny"])
    tiny.deliver("«Path('draft.md').write_text('So far')\nwhile True: think()»", budget={"tokens": 100})
    goal = tiny.outcome()
    assert (goal["status"], tiny.files()) == ("waiting", [("draft.md", 1)])
    assert goal["usage"]["model_calls"] == len(model.asked("Inner")) < 5


def test_as_a_member_it_has_no_workspace_tools_and_its_word_is_not_taken(tiny, model):
    code = "say(tool('workspace_create_agent', name='X', instructions='x')['code'])"
    code += "\nif 'sent back' in prompt.replace(\"'sent back'\", ''): Path('a.md').write_text('Real work')"
    task = {"agentId": "Tiny", "title": "A", "brief": f"«{code}»", "acceptanceCriteria": [checked("a.md")]}
    model.will("Lead", call("workspace_assign_task", **task), "Assigned", finish())
    tiny.deliver("Report", checked("a.md"))
    goal = tiny.outcome()
    assert (goal["status"], goal["assignments"][0]["attempts"]) == ("completed", 2)
    assert goal["assignments"][0]["summary"] == "may_not_manage"


def test_a_prompt_that_was_interrupted_is_uncertain_and_is_not_sent_again(tiny, monkeypatch):
    monkeypatch.setattr(leases, "RENEWALS_PER_LEASE", 60)  # The old worker stops at its next renewal.
    tiny.say("@Tiny «say('Begun'); time.sleep(60)»")
    with in_background(tiny.one_turn):
        eventually(lambda: tiny.messages(text="Begun"))
        sweep(sole_worker_restarted=True)
    tiny.work()
    assert ("not sent again" in tiny.turns()[0]["error"], len(tiny.messages(outcome="uncertain"))) == (True, 1)
    assert value_of(tiny, "was_loaded") is False


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"preset": "hermes", "command": "no-such-hermes acp"}, "command", "not installed"),
        ({"preset": "hermes", "command": f"{TINY} version=0.9.0"}, "command", "Hermes 0.9.0 is too old"),
        ({"preset": "hermes", "command": f"{TINY} version=0.19.0 no-tools"}, "command", "cannot carry tools"),
        ({"preset": "hermes", "command": TINY}, "preset", "not Hermes"),
        ({"command": f"{TINY} no-tools"}, "command", "cannot carry tools"),
        ({"command": "false"}, "command", "did not start. It exited with code 1"),
        ({"command": f"{TINY} mute", "first_token_seconds": 1}, "command", "silent for 1 seconds"),
    ],
)
def test_the_connection_test_names_the_cause(boss, bubblewrap, fields, field, cause):
    profile = boss.post("profiles", name="New", kind="acp", **fields)
    refusal = boss.refused("POST", f"profiles/{profile['id']}/test")
    assert (refusal["details"]["field"], cause in refusal["message"]) == (field, True), refusal
    if "tools" in cause:
        assert boss.refused("POST", "agents", name="A", profile=profile["id"], can_manage_team=True)["status"] == 409


def test_settings_that_cannot_work_are_refused_and_secrets_are_never_shown(boss, profile):
    for fields, cause in [
        ({"command": ""}, "Give the command"),
        ({"command": "agent 'open"}, "No closing quotation"),
        ({"command": "KEY=1 agent"}, "no shell"),
        ({"environment": {"sk-a key": "1"}}, "Entry 1"),
        ({"tools": {"write_file": "ask"}}, "cannot be asked about"),
        ({"model": "gpt"}, "has no model"),
    ]:
        assert (
            cause
            in boss.refused("POST", "profiles", **{"name": "P", "kind": "acp", "command": "x", **fields})["message"]
        )
    assert "kind cannot be changed" in boss.refused("PATCH", f"profiles/{profile.id}", kind="a2a")["message"]
    saved = boss.post("profiles", name="P", kind="acp", command="x", environment={"KEY": "sk-its-own"})
    assert (saved["environment_names"], "sk-its-own" in str([saved, boss.all("events?after=0")])) == (["KEY"], False)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_it_never_runs_as_root_and_can_still_change_its_files(tiny, is_trusted):
    tiny.change(is_trusted=is_trusted)
    tiny.upload("repo.zip", zipped({"a/b.txt": "Old", "c.txt": "C"}))
    users = value_of(tiny, "[os.getuid(), os.getgid(), Path('a/b.txt').write_text('New'), Path('a/d').write_text('D')]")
    assert users[:2] == ([65534, 65534] if os.geteuid() == 0 else [os.getuid(), os.getgid()])
    assert tiny.read(tiny.newest("a/b.txt")) == "New"
    assert tiny.read(tiny.newest("a/d")) == "D"
