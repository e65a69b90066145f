from django.db import models

from teams.models import Turn


class Scheduler(models.Model):
    """The one row that every claim locks, and what the last claims leave for the next to know."""

    last_served_a_person = models.BooleanField(default=False)
    served = models.JSONField(default=list)
    """The workspaces that last got a slot, oldest first."""

    def __str__(self) -> str:
        return "scheduler"


class SavedStep(models.Model):
    """A turn's prompt, one model reply, or one tool result. A turn goes on from these after any break."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="steps", db_index=False)
    index = models.PositiveIntegerField()
    data = models.JSONField()

    class Meta:
        ordering = ["index"]
        constraints = [models.UniqueConstraint(fields=["turn", "index"], name="one_step_per_index")]

    def __str__(self) -> str:
        return f"step {self.index}"
