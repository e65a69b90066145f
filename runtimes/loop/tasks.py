from runtimes.loop import runner
from yaoyao.celery import app
from yaoyao.process import suspending


@app.task(name="turns.run_next")
def run_next() -> None:
    """Look at the queue. The database says which turn is next, so any such task is as good as another."""
    suspending.start(runner.work_through_queue())
