"""Large bodies, on the real server's socket."""

import json
import re
import socket
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from pathlib import Path

import psutil
import pytest

from tests.support.rest import eventually

MB = 2**20
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


@contextmanager
def request(server, path, headers, method="POST"):
    """Its headers are sent, and nothing more."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        lines = [
            f"{method} {path} HTTP/1.1",
            "Host: 127.0.0.1",
            *(f"{name}: {value}" for name, value in headers.items()),
        ]
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        yield connection


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


def test_a_body_is_refused_for_its_size_or_its_sender_before_any_of_it_has_come(server):
    api = server.start().api
    ada, files = {"Authorization": f"Bearer {api.token}"}, f"/api/v1/topics/{api.topic}/files"
    cases = [
        (files, {**MULTIPART, **ada}, 1000 * MB, 413, "YAOYAO_MAX_UPLOAD_BYTES"),
        (files, MULTIPART, 40 * MB, 401, "not_authenticated"),
        (files, {**MULTIPART, "Authorization": "Bearer wrong"}, 40 * MB, 401, "authentication_failed"),
        ("/teams/from-requirements", MULTIPART, 40 * MB, 401, "Sign in"),
        ("/login", {}, 2 * MB, 413, "YAOYAO_MAX_BODY_BYTES"),
        ("/api/v1/compositions", {}, 2 * MB, 401, "not_authenticated"),
        ("/api/agnet/callbacks/swarm-events", {}, 2 * MB, 413, "YAOYAO_MAX_BODY_BYTES"),
        ("/api/agnet/callbacks/swarm-events", MULTIPART, 2 * MB, 401, "not_authenticated"),
        ("/runtimes/swarm/api/swarms", ada, 2 * MB, 401, "not_the_manager"),
        ("/api/v1/nowhere", ada, 2 * MB, 404, "not_found"),
    ]
    for path, headers, size, status, cause in cases:
        with request(server, path, {**headers, "Content-Length": size, "Expect": "100-continue"}) as connection:
            assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 %d" % status, path
            assert cause in answer(connection)[1], path

    # A client that sends it all before it reads still gets the answer.
    refused = api.client.post(files, files={"file": ("a.bin", bytes(60 * MB))})
    assert (refused.status_code, api.files()) == (413, [])


def test_an_honest_body_arrives_whole_however_it_is_sent_and_an_endless_one_is_cut_off(server):
    api = server.start().api
    ada = {"Authorization": f"Bearer {api.token}", "Content-Type": "application/json"}
    messages, body = f"/api/v1/topics/{api.topic}/messages", json.dumps({"text": "Hello"}).encode()
    with request(server, messages, {**ada, "Content-Length": len(body), "Expect": "100-continue"}) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(body + b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")
        both = connection.makefile("rb").read()
        assert (both.startswith(b"HTTP/1.1 201"), both.count(b"HTTP/1.1 200")) == (True, 1)
    assert api.client.post(messages, content=iter([body[:5], body[5:]]), headers=ada).json()["text"] == "Hello"
    with request(server, messages, {**ada, "Transfer-Encoding": "chunked"}) as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (2 * MB, b" " * 2 * MB))
        assert answer(connection)[0] == 413
    with request(server, messages, {**ada, "Content-Length": len(body) + 1}) as connection:
        connection.sendall(body)
    assert len(api.messages(text="Hello")) == 2


def test_neither_an_upload_nor_a_download_that_is_not_read_is_held_in_memory(server):
    api, content = server.start().api, bytes(range(256)) * 4096 * 48
    api.bytes_of(api.upload("first.bin", content[: 3 * MB]))
    process = psutil.Process(server.process.pid)
    before, file = peak(process), api.upload("a.bin", content)
    with request(
        server, f"/api/v1/artifacts/{file['id']}/content", {"Authorization": f"Bearer {api.token}"}, "GET"
    ) as connection:
        eventually(lambda: connection.recv(1, socket.MSG_PEEK))
        assert api.bytes_of(file) == content
        assert peak(process) - before < 30 * MB


def peak(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


@pytest.mark.postgres_is_enough
@pytest.mark.either_database
def test_downloads_that_are_not_read_hold_no_database_connection(server):
    api = server.start().api
    path = f"/api/v1/artifacts/{api.upload('a.bin', bytes(16 * MB))['id']}/content"
    with ExitStack() as stalled:
        for _download in range(25):
            connection = stalled.enter_context(request(server, path, {"Authorization": f"Bearer {api.token}"}, "GET"))
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert api.get("me")["username"] == "ada"
