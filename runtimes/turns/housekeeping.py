"""Removing what is no longer needed."""

from artifacts.storage import remove_orphans
from teams.actions.blobs import named_blobs
from teams.actions.uploads import prune_drafts
from teams.goals.actions.topics import finish_deletions
from yaoyao.accounts.retention import prune_events, prune_receipts
from yaoyao.core.db import identity


def tidy() -> None:
    prune_events()
    prune_receipts()
    prune_drafts()
    finish_deletions()
    remove_orphans(named_blobs(), identity())
