from runtimes.loop import runner
from yaoyao.celery import app


@app.task(name="turns.run_next")
def run_next() -> None:
    """Look at the queue. The database says which turn is next, so any such task is as good as another."""
    # The worker that frees a slot fills it, with no trip through the broker.
    while runner.run_next():
        pass
