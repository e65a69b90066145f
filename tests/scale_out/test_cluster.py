"""Web servers and workers in processes of their own, behind the nginx configuration that is shipped."""

import signal
import subprocess
import sys

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.model import assign, checked, finish, write
from tests.support.rest import eventually
from tests.support.server import Server
from tests.support.services import S3, Nginx, Postgres, TlsRedis, free_port, needed
from tests.support.sockets import frames_until, listen, signed_in
from yaoyao.demo.endpoint import Say, typed


def test_a_browser_works_through_nginx_with_tls_socket_included(cluster, model):
    servers = cluster(webs=2, tls=True)
    api, trust = servers.api, servers.nginx.trust()
    browser, response = signed_in(servers, ssl=trust, Origin=servers.url)
    assert "max-age" in response.headers["Strict-Transport-Security"]
    assert browser.get("/", follow_redirects=True).status_code == 200
    assert browser.get("/static/admin/css/base.css").headers["Content-Encoding"] == "gzip"
    plain = httpx2.get(f"http://127.0.0.1:{servers.nginx.plain_port}/login", trust_env=False)
    assert (plain.status_code, plain.headers["Location"]) == (301, "https://127.0.0.1/login")

    model.will("Lead", Say(typed("One word at a time", 0.1)))
    session = {"Cookie": f"yaoyao_session={response.cookies['yaoyao_session']}", "Origin": servers.url}
    # nginx gives each to another web server.
    with listen(servers, ssl=trust, **session) as one, listen(servers, ssl=trust, **session) as other:
        api.say("Hello")
        for socket in (one, other):
            frames = frames_until(socket, lambda frame: frame["data"].get("state") == "done")
            assert "One word" in "".join(it["data"]["text"] for it in frames if it["type"] == "message.delta")

    content = bytes(range(256)) * 20_000
    assert api.bytes_of(api.upload("large.bin", content)) == content
    link = api.post("invitations")["link"]
    assert browser.get(link, follow_redirects=True).status_code == 200
    browser.get(f"/login?next={link.removeprefix(servers.url)}", headers={"Referer": link})
    api.get("inbox")
    log = eventually(lambda: "inbox" in (text := (servers.nginx.folder / "access.log").read_text()) and text)
    assert ("GET /join/-" in log, link.rpartition("/")[2] in log) == (True, False)

    doctor = servers.command("doctor")
    assert (doctor.returncode, "deployment checks pass" in doctor.stdout) == (0, True), doctor.stdout
    api.assert_events_add_up()


def test_a_stopped_worker_hands_its_turn_over_and_a_stopped_web_server_its_sockets(cluster, model):
    servers = cluster(webs=2, YAOYAO_SHUTDOWN_SECONDS="1")
    api, (worker,), web = servers.api, servers.workers, servers.webs[0]
    model.will("Lead", write("a.md", "text"), model.hold("Half a sen"), finish())
    api.deliver("Report", checked("a.md"))
    eventually(lambda: len(model.requests) == 2)
    assert worker.kill(signal.SIGTERM) == 0
    assert [(turn["state"], turn["lost_leases"]) for turn in api.turns()] == [("queued", 0)]

    worker.start()
    alone = Server(worker.folder, may_fork=True, **{**servers.variables, "REDIS_URL": ""})
    assert "Another Yaoyao server or worker" in alone.command("serve", "--port", 0).stderr
    with listen(web, Authorization=f"Bearer {api.token}") as socket:
        assert web.kill(signal.SIGTERM) == 0
        with pytest.raises(ConnectionClosed, match="4503"):
            frames_until(socket, lambda frame: False)
    assert (api.outcome()["status"], api.files()) == ("completed", [("a.md", 1)])


def test_with_a_service_away_requests_get_503_and_work_goes_on_afterwards(cluster, model):
    def probe(name):
        response = httpx2.get(f"{servers.url}/{name}", trust_env=False)
        return response.status_code, response.json()

    with needed(Postgres) as postgres:
        # Its tables are made by processes that start together.
        servers = cluster(postgres.url, YAOYAO_LEASE_SECONDS="6")
        servers.webs[0].add_ada()
        api = servers.webs[0].api
        for name, service in {"database": postgres, "redis": servers.redis}.items():
            model.release.clear()
            model.will("Lead", write("a.md", "text"), model.hold(), finish(), finish())
            api.topic, asked = api.new_topic(), len(model.requests)
            api.deliver("Report", checked("a.md"))
            eventually(lambda asked=asked: len(model.requests) == asked + 2)

            service.stop()
            refusal = api.send("POST", f"topics/{api.topic}/messages", {"text": "Anyone?"})
            assert (refusal.status_code, refusal.json()["code"]) == (503, "unavailable")
            assert refusal.headers["Retry-After"]
            assert probe("healthz") == (200, {"status": "ok"})
            assert probe("readyz") == (
                503,
                {"status": "unavailable", "database": "ok", "files": "ok", "redis": "ok", name: "away"},
            )
            assert servers.command("doctor", "--skip-models").returncode == 1
            model.release.set()

            service.start()
            eventually(lambda: probe("readyz")[0] == 200)
            eventually(lambda: api.goal()["status"] == "completed", 60)
            assert (api.files(), api.messages(text="Anyone?")) == ([("a.md", 1)], [])
            model.replies.clear()
        with postgres.frozen():
            assert api.send("GET", "me").status_code == 503
        eventually(lambda: probe("readyz")[0] == 200)
        api.assert_events_add_up()


def test_files_live_in_s3_and_move_out_again_with_a_backup(cluster, model, new_server, tmp_path):
    model.will("Planner", assign("Writer", "A", checked("a.md")), "Planned", finish())
    model.will("Writer", write("a.md", "热泵"), "Written")
    with needed(S3) as s3:
        servers = cluster(**s3.variables)
        api, content = servers.api, bytes(range(256)) * 40_000
        upload = api.upload("large.bin", content)
        api.deploy(objective="Write an article", criteria=[checked("a.md")])
        (delivered,) = api.outcome()["artifacts"]
        assert (api.read(delivered), api.bytes_of(upload)) == ("热泵", content)
        keys = {one["Key"] for one in s3.client.list_objects_v2(Bucket="files")["Contents"]}
        assert {f"yaoyao/{one['sha256'][:2]}/{one['sha256']}" for one in (upload, delivered)} <= keys
        assert not list(tmp_path.glob("*/data/files"))
        assert servers.command("doctor").returncode == 0
        assert servers.command("backup", tmp_path / "backup.zip").returncode == 0
        seen = api.snapshot()
    assert api.send("GET", f"artifacts/{upload['id']}/content").status_code == 503

    assert new_server.command("restore", tmp_path / "backup.zip").returncode == 0
    (new_server.folder / "ada.token").write_text(api.token)
    embedded = new_server.start().api
    assert (embedded.snapshot(), embedded.bytes_of(upload)) == (seen, content)


def test_nginx_logs_no_secret_link_while_the_servers_are_down():
    with needed(Nginx, free_port(), tls=False) as nginx:
        assert httpx2.get(f"{nginx.url}/join/the-secret", trust_env=False).status_code == 502
        eventually(lambda: " 502 " in (nginx.folder / "access.log").read_text())
        assert "the-secret" not in "".join(log.read_text() for log in nginx.folder.glob("*log"))


def test_celery_verifies_the_certificate_of_redis(new_server):
    with needed(TlsRedis) as redis:

        def connects(query):
            variables = {
                "REDIS_URL": redis.url + query,
                "DATABASE_URL": "postgresql:///unused",
                "YAOYAO_SECRET_KEY": "k",
            }
            code = "from yaoyao.celery import app; app.connection_for_write().ensure_connection(max_retries=0)"
            done = subprocess.run(
                [sys.executable, "-c", code], env=new_server.environment | variables, capture_output=True
            )
            assert done.returncode == 0 or b"certificate verify failed" in done.stderr, done.stderr
            return done.returncode == 0

        assert (connects(""), connects(f"?ssl_ca_certs={redis.folder}/fullchain.pem")) == (False, True)
