from runtimes.loop import runner
from yaoyao.celery import app
from yaoyao.process import suspending


@app.task(name="turns.run_next")
def run_next() -> None:
    """Work through the queue. The database decides which turn is next, so these tasks are interchangeable."""
    suspending.start(runner.work_through_queue())
