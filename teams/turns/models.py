from django.db import models

from teams.models import Turn

WAIT_BUCKETS = ("0.05", "0.25", "1.0", "5.0", "15.0", "60.0", "300.0", "1800.0", "+Inf")


class Scheduler(models.Model):
    """The single row that every claim locks. It also records whom the last claims served."""

    last_served_a_person = models.BooleanField(default=False)
    served = models.JSONField(default=list)
    """The workspaces that last got a slot, oldest first."""
    waits = models.JSONField(default=dict)
    """How many turns got their first slot within each number of seconds."""
    seconds_waited = models.FloatField(default=0)

    def __str__(self) -> str:
        return "scheduler"

    def count_wait(self, seconds: float) -> None:
        self.waits = {bound: self.waits.get(bound, 0) + (seconds <= float(bound)) for bound in WAIT_BUCKETS}
        self.seconds_waited += seconds


class SavedStep(models.Model):
    """A turn's prompt, one model reply, or one tool result. An interrupted turn resumes from its saved steps."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="steps", db_index=False)
    index = models.PositiveIntegerField()
    data = models.JSONField()
    is_inherited = models.BooleanField(default=False)
    """It was copied from the earlier turn that this turn goes on from."""

    class Meta:
        ordering = ["index"]
        constraints = [models.UniqueConstraint(fields=["turn", "index"], name="one_step_per_index")]

    def __str__(self) -> str:
        return f"step {self.index}"
