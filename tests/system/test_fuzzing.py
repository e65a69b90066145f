"""Schemathesis and awkward text, against the real process. FUZZ_EXAMPLES=50 makes a longer run."""

import json
import os
import re
import socket
from urllib.parse import quote

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.support import fenced_server
from tests.support.model import assign, call, checked, finish, write
from tests.support.rest import eventually

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 2))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
AWKWARD = ["a\x00b", "a\ud800b", "w" * 10_000]


def furnish(api, model):
    """One of everything, by the word that comes before its id in a path."""
    model.will("Planner", write("b.md", "text"), finish())
    deployment = api.deploy(criteria=[checked("b.md")])
    api.outcome()
    api.topic = api.team["default_topic"]
    model.will("Lead", assign("Lead", "Draft", checked("a.md")), "Assigned")
    model.will("Lead", [write("a.md", "text"), call("ask_user", question="Fine?")], "Done", finish())
    api.deliver("Report", checked("a.md"))
    (approval,) = eventually(lambda: api.all("approvals?status=open"))
    api.post(f"approvals/{approval['id']}/answer", text="Yes")
    eventually(lambda: api.goal()["status"] == "completed")
    goal = api.goal()
    return {
        "agents": api.agents["Writer"],
        "approvals": approval["id"],
        "artifacts": goal["artifacts"][0]["id"],
        "assignments": goal["assignments"][0]["id"],
        "deployments": deployment["deployment_id"],
        "files": api.add_to_library("prices.txt", "Cheap")["id"],
        "goals": goal["id"],
        "invitations": api.post("invitations")["id"],
        "memories": api.post("memories", text="We are in Cork")["id"],
        "messages": api.replies()[0]["id"],
        "patterns": api.post("patterns", name="Ours", pattern="Flutter")["id"],
        "profiles": api.all("profiles")[0]["id"],
        "routines": api.post("routines", name="Weekly", team=api.team["id"], request="Report")["id"],
        "skills": api.post("skills", text="---\nname: ours\ndescription: Ours\n---")["id"],
        "standards": api.post("standards", text="Be brief")["id"],
        "teams": api.team["id"],
        "tokens": api.post("tokens", name="Spare")["id"],
        "topics": api.topic,
        "turns": api.turns()[0]["id"],
    }


def without_commands(value):
    if isinstance(value, dict):
        return {key: without_commands(inner) for key, inner in value.items() if key != "command"}
    return [without_commands(inner) for inner in value] if isinstance(value, list) else value


class Fuzzer:
    def __init__(self, server, ids):
        self.url, self.ids, self.client = server.url, ids, server.api.client
        self.raw = self.client.get("/api/schema").json()
        self.failures, self.succeeded, self.sent = {}, set(), 0
        operations = [one.ok() for one in schemathesis.openapi.from_dict(self.raw).get_all_operations()]
        # Profiles and tool servers hold commands and URLs, which the server would start and call.
        safe = [one for one in operations if one.method == "get" or not one.path.startswith("/api/v1/profiles")]
        self.operations = sorted(safe, key=lambda one: ["get", "post", "put", "patch", "delete"].index(one.method))

    def real_ids(self, operation):
        return {name: self.ids[of] for of, name in re.findall(r"([\w-]+)/\{(\w+)\}", operation.path) if of in self.ids}

    def judge(self, case, response):
        self.sent += 1
        if response.status_code < 300:
            self.succeeded.add(case.operation.label)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                self.failures[case.operation.label, failure.title] = f"{failure.message:.400} {case.body!r:.300}"

    def generate(self, operation):
        cases = strategies.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @hypothesis.settings(max_examples=EXAMPLES, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(cases)
        def send(case):
            case.body = without_commands(case.body)
            case.path_parameters = {**case.path_parameters, **self.real_ids(operation)}
            case.headers.pop("X-Workspace", None)
            case.headers["Authorization"], case.cookies = self.client.headers["Authorization"], {}
            self.judge(case, case.call(base_url=self.url, proxies={"http": ""}, allow_redirects=False))

        send()

    def awkward(self, operation):
        """In each text field of the body and each query parameter, with plain text in the others."""
        ids = self.real_ids(operation)
        path = re.sub(r"\{(\w+)\}", lambda found: ids.get(found[1], "1"), operation.path)
        described = self.raw["paths"][operation.path][operation.method]
        queries = [one["name"] for one in described.get("parameters", []) if one["in"] == "query"]
        content = described.get("requestBody", {}).get("content", {}).get("application/json")
        name = (content or {}).get("schema", {}).get("$ref", "").rpartition("/")[2]
        schema = self.raw["components"]["schemas"][name] if name else {}
        fields = without_commands(schema.get("properties", {}))
        texts = [name for name, field in fields.items() if field.get("type") == "string" and "format" not in field]
        plain = {name: "plain" for name in schema.get("required", []) if name in texts}
        plain |= {"expected_revision": 1} if "expected_revision" in fields else {}
        for text in AWKWARD:
            tries = [(f"?{name}={quote(text, errors='surrogatepass')}", None) for name in queries]
            tries += [("", {**plain, name: text}) for name in texts]
            tries += [("", {**plain, "criteria": [text, checked(text)]})] if "criteria" in fields else []
            for query, body in tries:
                sent = {"content": body and json.dumps(body), "headers": {"Content-Type": "application/json"}}
                response = self.client.request(operation.method, path + query, **sent)
                self.sent += 1
                if response.status_code >= 500:
                    self.failures[operation.label, query[:30]] = f"{body!r:.300}"


def awkward_headers(server):
    """By hand, since no client would send them."""
    names = ["Authorization", "X-Workspace", "Idempotency-Key", "Accept-Language", "Accept", "Cookie", "Content-Type"]
    for name, text in ((name, text) for name in names for text in AWKWARD):
        headers = {"Host": "127.0.0.1", "Authorization": f"Bearer {server.api.token}", "Connection": "close"}
        headers[name] = {"Authorization": "Bearer ", "Cookie": "yaoyao_zone="}.get(name, "") + text
        lines = ["POST /api/v1/teams/starter HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
            connection.sendall("\r\n".join(lines).encode(errors="surrogatepass"))
            yield name, connection.makefile("rb").readline().split()[1]


@pytest.mark.either_database
@pytest.mark.postgres_is_enough
def test_no_request_gets_a_500_or_a_reply_outside_the_schema(server, model):
    server.forks = False
    server.variables["PATH"] = ""  # So it finds no sandbox, and does not try one out.
    api = server.start(program=["-P", fenced_server.__file__]).api
    fuzzer, profiles = Fuzzer(server, furnish(api, model)), api.all("profiles")
    settled = len(server.output)  # Libraries look for `uname` and GDAL when they are first loaded.
    for operation in fuzzer.operations:
        fuzzer.generate(operation)
        fuzzer.awkward(operation)
    print(f"{fuzzer.sent} requests to {len(fuzzer.operations)} operations, {len(fuzzer.succeeded)} with a success")
    assert fuzzer.failures == {}, "\n".join(map(str, fuzzer.failures.items()))
    assert [name for name, status in awkward_headers(server) if int(status) >= 500] == []
    assert len(fuzzer.succeeded) > len(fuzzer.operations) * 2 / 3
    assert fenced_server.ALARM not in server.output[settled:]
    assert api.all("profiles") == profiles
    assert not any("command" in (one["check"] or {}) for goal in api.all("goals") for one in goal["criteria"])
