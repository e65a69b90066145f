from artifacts.models import Artifact
from artifacts.storage import remove_orphans
from runtimes.turns import runner
from teams.models import Fetch
from yaoyao.accounts.retention import prune_events, prune_receipts
from yaoyao.celery import app


@app.task(name="turns.run_next")
def run_next() -> None:
    """Look at the queue. The database says which turn is next, so any such task is as good as another."""
    # The worker that frees a slot fills it, with no trip through the broker.
    while runner.run_next():
        pass


@app.task(name="turns.tidy")
def tidy() -> None:
    prune_events()
    prune_receipts()
    remove_orphans(
        {*Artifact.objects.values_list("sha256", flat=True), *Fetch.objects.values_list("sha256", flat=True)}
    )
