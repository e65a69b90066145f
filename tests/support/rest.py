"""A REST client with the verbs that tests use. It needs no Django, so the benchmarks share it."""

import time

PASSWORD = "correct horse battery"
DEPLOYMENTS = "/api/agnet/user/deployments"
DEPLOYMENTS_OWN = [
    "goal_id",
    "mode",
    "task_id",
    "phase",
    "phases",
    "agents",
    "tasks",
    "handoffs",
    "timeline",
    "trouble",
]


def deployment_body(mode="swarm", task_id="task_1", objective="Write a report", **more):
    named = {"mode": mode, "task_id": task_id, "objective": objective}
    return {"client_role": "main_agent", "conversation_id": "conv_1", **named, **more}


def eventually(condition, seconds=30):
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "It never happened"
        # Asking takes the processor from the work that is waited for.
        time.sleep(min(0.02 + waited / 5, 0.4))
    return value


class Rest:
    """The starter team's first topic, through whichever HTTP client `send` uses."""

    def send(self, method, path, body=None, **headers):
        raise NotImplementedError

    def furnish(self):
        self.team = self.post("teams/starter")
        self.topic = self.team["default_topic"]
        self.agents = {agent["name"]: agent["id"] for agent in self.all("agents")}

    @staticmethod
    def address(path):
        return path if path.startswith("/") else f"/api/v1/{path}"

    def ok(self, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code < 300, response.content
        return response.json()

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, /, **body):
        return self.ok("POST", path, body)

    def patch(self, path, /, **body):
        return self.ok("PATCH", path, body)

    def delete(self, path):
        response = self.send("DELETE", path)
        assert response.status_code == 204, response.content

    def refused(self, method, path, /, **body):
        response = self.send(method, path, body)
        assert 400 <= response.status_code < 500, response.content
        return {**response.json(), "status": response.status_code}

    def all(self, path):
        results = []
        while path:
            page = self.get(path)
            results += page["results"]
            path = page["next"] and page["next"][page["next"].index("/api/") :]
        return results

    def say(self, text, topic=None, **more):
        return self.post(f"topics/{topic or self.topic}/messages", text=text, **more)

    def deliver(self, request="Write a report", *criteria, **more):
        goal = self.post(f"topics/{self.topic}/goal", request=request, criteria=list(criteria), **more)
        self.goal_path = f"goals/{goal['id']}"
        return goal

    def deploy(self, mode="swarm", task_id="task_1", objective="Write a report", **more):
        deployment = self.post(DEPLOYMENTS, **deployment_body(mode, task_id, objective, **more))
        self.topic, self.goal_path = deployment["topic_id"], f"goals/{deployment['goal_id']}"
        return deployment

    def deployment(self):
        (found,) = self.all(f"{DEPLOYMENTS}?goal_id={self.goal_path.removeprefix('goals/')}")
        return found

    def deployment_path(self, below=""):
        return f"{DEPLOYMENTS}/{self.deployment()['deployment_id']}{below}"

    def archived(self):
        return {one["path"]: one for one in self.all(self.deployment_path("/artifacts"))}

    def goal(self):
        return self.get(self.goal_path)

    def assignment(self, title):
        return next(one for one in self.goal()["assignments"] if one["title"] == title)

    def messages(self, topic=None, **wanted):
        found = self.all(f"topics/{topic or self.topic}/messages")[::-1]
        return [one for one in found if all(one[field] == value for field, value in wanted.items())]

    def replies(self, topic=None, **wanted):
        return [one for one in self.messages(topic, **wanted) if one["author"]["kind"] == "agent"]

    def turns(self, topic=None):
        return self.all(f"topics/{topic or self.topic}/turns")[::-1]

    def files(self):
        return sorted((file["path"], file["version"]) for file in self.all(f"topics/{self.topic}/files"))

    def download(self, path):
        response = self.send("GET", path)
        assert response.status_code == 200
        return response.getvalue() if hasattr(response, "getvalue") else response.content

    def bytes_of(self, artifact):
        return self.download(f"artifacts/{artifact['id']}/content")

    def read(self, artifact):
        return self.bytes_of(artifact).decode()

    def new_topic(self, title="Another"):
        return self.post(f"teams/{self.team['id']}/topics", title=title)["id"]

    def snapshot(self):
        """Everything that REST shows, by kind and id."""
        teams, goals = self.all("teams"), self.all("goals")
        topics = [topic for team in teams for topic in self.all(f"teams/{team['id']}/topics")]

        def in_topics(route):
            return [one for topic in topics for one in self.all(f"topics/{topic['id']}/{route}")]

        lists = {
            "person": self.all("people"),
            "profile": self.all("profiles"),
            "agent": self.all("agents"),
            "team": teams,
            "topic": topics,
            "message": in_topics("messages"),
            "artifact": in_topics("files"),
            "turn": in_topics("turns"),
            "approval": self.all("approvals"),
            "pattern": self.all("patterns"),
            "standard": self.all("standards"),
            "memory": [*self.all("memories"), *self.all("memories?status=proposed")],
            "routine": [
                {name: value for name, value in one.items() if name not in {"schedule", "next_times"}}
                for one in self.all("routines")
            ],
            "skill": [one for one in self.all("skills") if not one["is_built_in"]],
            "classification": self.all("classifications"),
            "assignment": [one for goal in goals for one in goal.pop("assignments")],
            "goal": goals,
            "deployment": [
                {"id": one["deployment_id"], **{name: one[name] for name in DEPLOYMENTS_OWN}}
                for one in self.all(DEPLOYMENTS)
            ],
            "verdict": [one for goal in goals for one in self.all(f"goals/{goal['id']}/verdicts")],
        }
        return {kind: {one["id"]: one for one in found} for kind, found in lists.items()}

    def remember(self):
        self.seen_event = self.get("me")["workspaces"][0]["last_event"]
        self.mirror = self.snapshot()

    def forget(self, kind, id):
        """With all that belongs to it."""
        self.mirror[kind].pop(id, None)
        for other, known in self.mirror.items() if kind in {"topic", "goal"} else []:
            for one in [one for one, fields in known.items() if fields.get(kind) == id]:
                self.forget(other, one)

    def assert_events_add_up(self):
        """A client that has only an old snapshot and the events since must know what REST shows now."""
        for event in self.all(f"events?after={self.seen_event}"):
            assert event["prev"] == self.seen_event
            self.seen_event = event["seq"]
            kind, what = event["type"].split(".")
            known = self.mirror.setdefault(kind, {})
            if what == "removed":
                self.forget(kind, event["data"]["id"])
            else:
                known.setdefault(event["data"]["id"], {}).update(event["data"])
        for kind, actual in self.snapshot().items():
            assert self.mirror[kind].keys() == actual.keys(), kind
            for id, one in actual.items():
                # A running turn's text and usage are still moving; the event that ends it has the last word.
                moving = {"text", "usage"} if one.get("status") == "streaming" or one.get("state") == "running" else ()
                fields = [field for field in one if field not in moving]
                assert {f: self.mirror[kind][id].get(f) for f in fields} == {f: one[f] for f in fields}, kind
