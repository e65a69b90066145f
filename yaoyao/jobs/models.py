from django.db import models


class Job(models.Model):
    """Background work that is due now or later. The row is deleted when nothing is left to do."""

    kind = models.CharField(max_length=40)
    key = models.CharField(max_length=200, blank=True)
    """Identifies the job among those of its kind, for example by a goal's id."""
    due_at = models.DateTimeField(db_index=True)
    is_marked = models.BooleanField(default=False)
    """New work has arrived since a worker last took the job."""
    lease_until = models.DateTimeField(null=True, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    """The attempts since the job last completed.

    An attempt is counted when it begins, because it may kill its worker.
    """

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="one_job_per_key")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}".strip()
