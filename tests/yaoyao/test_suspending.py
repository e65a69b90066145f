import threading
from concurrent.futures import Future
from contextvars import ContextVar

from tests.support.rest import eventually
from yaoyao.process import suspending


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
