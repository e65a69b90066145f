from typing import ClassVar, Self
from uuid import UUID, uuid5

from django.db import models
from django.db.models.functions import Left
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, ArtifactQuerySet

SCHEME = "library://"


def tree_id_of(workspace_id: UUID, private_to: int | None) -> UUID:
    """A workspace has one shared library, and one for each person's direct chats."""
    return uuid5(workspace_id, f"library:{private_to or ''}")


class LibraryQuerySet(ArtifactQuerySet):
    def seen_by(self, workspace_id: UUID, person: int | None) -> Self:
        """Every version in the shared library, and in this person's own."""
        return self.filter(tree__in={tree_id_of(workspace_id, None), tree_id_of(workspace_id, person)})

    def in_folder(self, folder: str) -> Self:
        # `startswith` would ignore case on SQLite.
        prefix = f"{folder.strip('/')}/"
        return self.alias(start=Left("path", len(prefix))).filter(start=prefix) if folder else self


class LibraryManager(models.Manager.from_queryset(LibraryQuerySet)):  # type: ignore[misc]
    def get_queryset(self) -> LibraryQuerySet:
        return LibraryQuerySet(self.model, using=self._db).filter(tree__is_library=True)


class LibraryFile(Artifact):
    """One version of a file in a library."""

    objects: ClassVar[LibraryManager] = LibraryManager()

    class Meta:
        proxy = True
        verbose_name = _("library file")
        verbose_name_plural = _("library files")
