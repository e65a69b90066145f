import asyncio
import runpy

from django.utils.module_loading import import_string

from tests.support.services import ROOT, Redis, needed
from yaoyao.celery import app
from yaoyao.jobs.broker import send_task


def test_a_frame_for_a_socket_that_is_closing_is_dropped():
    from daphne.ws_protocol import WebSocketProtocol

    from yaoyao.web.daphne import Server

    server, socket = Server(None, ["unused"]), WebSocketProtocol()
    socket.state, socket.client_addr, written = socket.STATE_CLOSING, None, []
    server.connections, socket.sendData = {socket: {}}, written.append
    asyncio.run(server.handle_reply(socket, {"type": "websocket.send", "text": "Late"}))
    assert written == []


def test_servers_on_two_databases_of_one_redis_do_not_hear_each_other(monkeypatch):
    def layer_on(url):
        monkeypatch.setenv("REDIS_URL", url)
        chosen = runpy.run_path(str(ROOT / "yaoyao/settings.py"))["CHANNEL_LAYERS"]["default"]
        return import_string(chosen["BACKEND"])(**chosen["CONFIG"])

    async def first_heard(ours, theirs):
        await ours.group_add("workspace", channel := await ours.new_channel())
        await asyncio.sleep(0.2)
        for name, layer in {"theirs": theirs, "ours": ours}.items():
            await layer.group_send("workspace", {"type": name})
        heard = await asyncio.wait_for(ours.receive(channel), 30)
        await asyncio.gather(ours.flush(), theirs.flush())
        return heard["type"]

    monkeypatch.setenv("DATABASE_URL", "postgresql://127.0.0.1/never-opened")
    monkeypatch.setenv("YAOYAO_SECRET_KEY", "shared")
    with needed(Redis) as redis:
        assert asyncio.run(first_heard(layer_on(redis.url), layer_on(redis.url[:-1] + "1"))) == "ours"


def test_a_celery_task_keeps_no_reference_to_the_tasks_that_it_sends(profile):
    @app.task(bind=True)
    def sender(task):
        send_task("turns.run_next")
        return task.request.children

    assert sender.apply().get() == []
