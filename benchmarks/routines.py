"""What routines cost an idle server, and what receivers that hang cost a chat.

Each figure compares two servers that run side by side, so that both meet the same load on the machine.
"""

import socket
import statistics
import time

import psutil

from benchmarks.plans import embedded
from tests.support.receivers import PushService
from tests.support.server import Remote, Server
from tests.support.site import Site
from yaoyao.demo.endpoint import Say, ScriptedEndpoint

ROUTINES, IDLE_SECONDS = 10_000, 120
RECEIVERS, POSTS = 10, 300
COPY = """
from uuid import uuid4
from teams.routines.models import Routine
usual = Routine.objects.values().get()
Routine.objects.bulk_create(Routine(**{**usual, "id": uuid4()}) for _ in range(%d))
"""


def idle_cpu(plain: Server, loaded: Server) -> None:
    loaded.api.post("routines", name="Yearly", team=loaded.api.team["id"], request="Report", cron="0 9 1 7 *")
    loaded.manage("shell", "-c", COPY % (ROUTINES - 1))
    assert plain.api.team  # The first use of `api` makes the starter team.
    time.sleep(15)
    processes = [psutil.Process(server.process.pid) for server in (plain, loaded)]
    before = [sum(one.cpu_times()[:2]) for one in processes]
    time.sleep(IDLE_SECONDS)
    none, many = (sum(one.cpu_times()[:2]) - start for one, start in zip(processes, before, strict=True))
    print(f"idle CPU: {many:.2f} s with {ROUTINES:,} routines, {many / none:.2f} times none; target 1.2")


def posts(plain: Server, loaded: Server, hanging: str) -> None:
    colleagues = [Remote(server.url, server.api.invite("eve")) for server in (plain, loaded)]
    with Site() as site:
        for number in range(RECEIVERS):
            loaded.api.post("webhooks", url=f"{hanging}/hook{number}", events=["message"])
            subscription = {**PushService(site).subscription, "endpoint": f"{hanging}/push{number}"}
            colleagues[1].post("channels", kind="push", subscription=subscription, subscribed=["result", "mention"])
    taken: list[list[float]] = [[], []]
    for number in range(POSTS):
        for server, times in zip((plain, loaded), taken, strict=True):
            began = time.perf_counter()
            # Every tenth message mentions the colleague, and so goes to their channels too.
            server.api.say("Hello" if number % 10 else "@eve hello")
            times.append(1000 * (time.perf_counter() - began))
            time.sleep(0.1)
    assert any("did not answer" in one["last_error"] for one in colleagues[1].all("channels"))
    for name, of in [("median", statistics.median), ("mean", statistics.mean)]:
        none, many = (of(times[POSTS // 5 :]) for times in taken)
        print(
            f"{name} POST, {2 * RECEIVERS} hanging receivers: {many:.1f} ms, {many / none:.2f} times none; target 1.2"
        )


def main() -> None:
    with (
        socket.create_server(("127.0.0.1", 0), backlog=1000) as silent,
        ScriptedEndpoint(lambda request: Say("Hi")) as model,
    ):
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        variables = {"YAOYAO_NOTIFY_PRIVATE_HOSTS": host, "YAOYAO_NOTIFICATION_SECONDS": "1"}
        with embedded(model.url, **variables) as plain, embedded(model.url, **variables) as loaded:
            idle_cpu(plain, loaded)
            posts(plain, loaded, f"http://{host}")


if __name__ == "__main__":
    main()
