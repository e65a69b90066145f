"""The event socket and the browser's login, against a real server."""

import json

import httpx2
from websockets.sync.client import connect

from tests.support.rest import PASSWORD


def listen(server, query="", *, ssl=None, **headers):
    url = f"{server.url.replace('http', 'ws', 1)}/ws/v1/events{query}"
    return connect(url, additional_headers=headers, proxy=None, ssl=ssl)


def frames_until(socket, is_last):
    frames = [json.loads(socket.recv(30))]
    while not is_last(frames[-1]):
        frames.append(json.loads(socket.recv(30)))
    return frames


def signed_in(server, *, ssl=True, **headers):
    browser = httpx2.Client(base_url=server.url, trust_env=False, verify=ssl)
    csrf = browser.get("/login").cookies["yaoyao_csrf"]
    form = {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": csrf}
    response = browser.post("/login", data=form, headers={"Cookie": f"yaoyao_csrf={csrf}", **headers})
    assert response.status_code == 302
    return browser, response
