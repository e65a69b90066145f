import threading
from concurrent.futures import Future
from contextvars import ContextVar

from runtimes.loop import runner
from teams.models import Topic
from tests.support.rest import eventually
from yaoyao.process import shutdown, suspending


def test_waiting_work_holds_no_thread_and_keeps_its_context():
    name, gate, finished = ContextVar("name"), Future(), []

    def work(number):
        name.set(number)
        while not gate.done():
            yield gate
        finished.append(name.get())

    threads = threading.active_count()
    for number in range(100):
        suspending.start(work(number))
    assert (threading.active_count() <= threads, finished) == (True, [])
    gate.set_result(None)
    eventually(lambda: sorted(finished) == list(range(100)))


def test_a_wake_that_comes_while_the_work_runs_is_not_lost():
    finished = threading.Event()

    def work():
        suspending.wake_all()
        yield Future()
        finished.set()

    suspending.start(work())
    assert finished.wait(5)


def test_a_turn_keeps_its_topics_language_in_whichever_thread_it_goes_on(office, model):
    model.will("Lead", "")
    office.say("你好")
    Topic.objects.update(language="zh-hans")
    suspending.start(runner.work_through_queue())
    assert eventually(lambda: office.replies(status="failed"))[0]["detail"] == "模型返回了空回复。"
    eventually(shutdown.is_idle)


def test_a_stop_reaches_a_turn_that_waits_for_a_silent_model_with_no_renewal(office, model, limit):
    limit(lease_seconds=3600)
    model.will("Lead", model.hold())
    office.say("Think")
    suspending.start(runner.work_through_queue())
    eventually(lambda: model.requests)
    office.post(f"topics/{office.topic}/stop")
    eventually(lambda: office.turns()[0]["state"] == "cancelled", 10)
    eventually(shutdown.is_idle)
