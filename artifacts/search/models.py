from django.db import models

from artifacts.models import Artifact


class Passage(models.Model):
    """A part of a message or a file, as the search index holds it. `engines.py` adds the full-text index."""

    corpus = models.CharField(max_length=80)
    tree_id = models.UUIDField()
    """The topic or the library that it is in."""
    artifact = models.ForeignKey(Artifact, models.CASCADE, null=True, related_name="passages", db_index=False)
    message = models.ForeignKey("teams.Message", models.CASCADE, null=True, related_name="passages", db_index=False)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    terms = models.TextField()
    fragments = models.TextField(blank=True)
    """Only the first passage has them, for the whole text."""

    class Meta:
        indexes = [
            models.Index(fields=["corpus", "id"], name="passages_of_a_corpus"),
            models.Index(fields=["artifact"], name="passages_of_a_file"),
            models.Index(fields=["message"], name="passages_of_a_message"),
        ]

    def __str__(self) -> str:
        return f"{self.artifact_id or self.message_id} {self.start}-{self.end}"
