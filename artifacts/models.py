from pathlib import PurePosixPath
from typing import Self
from uuid import UUID

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record
from yaoyao.events.log import audience_of


class TreeQuerySet(models.QuerySet["Tree"]):
    def seen_by(self, workspace_id: UUID, person: int | None) -> Self:
        """The workspace's shared trees, and this person's private ones."""
        may_see = models.Q(private_to=None) | models.Q(private_to=person)
        return self.filter(may_see, workspace=workspace_id, is_being_deleted=False)


class Tree(Record):
    """The files of one topic, with the topic's id, or the files of a library."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    private_to = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+")
    is_library = models.BooleanField(default=False)
    is_being_deleted = models.BooleanField(default=False)

    objects = TreeQuerySet.as_manager()

    @property
    def audience(self) -> str:
        return audience_of(self.private_to_id)


class ArtifactQuerySet(models.QuerySet["Artifact"]):
    def visible_to(self, actor: Actor) -> Self:
        shared = models.Q(tree__private_to=None) | models.Q(tree__private_to=actor.user_id)
        return self.filter(shared, tree__workspace_id=actor.workspace_id, tree__is_being_deleted=False)

    def uploads(self) -> Self:
        return self.filter(turn=None).exclude(author_id="")

    def working_copy(self) -> Self:
        """Selects the files of the tree that these versions make up.

        An imported zip is excluded: it is not part of the tree, and it also holds the ignored files.
        """
        return self.exclude(author_id="").newest().filter(is_unpacked=False)

    def newest(self) -> Self:
        """Selects the latest of these versions for each path, unless that version is a deletion."""
        later = self.filter(
            tree=models.OuterRef("tree"), path=models.OuterRef("path"), version__gt=models.OuterRef("version")
        )
        return self.filter(~models.Exists(later), deleted=False)


class Artifact(Record):
    """One immutable version of one file. A deletion is a version too."""

    tree = models.ForeignKey(Tree, models.CASCADE, related_name="artifacts", db_index=False)
    path = models.CharField(_("path"), max_length=255)
    version = models.PositiveIntegerField(_("version"))
    deleted = models.BooleanField(_("deleted"), default=False)
    is_unpacked = models.BooleanField(_("unpacked"), default=False)
    is_summary = models.BooleanField(_("only a summary"), default=False)
    """The file only describes the work, so it is not part of a delivery."""
    is_indexed = models.BooleanField(default=False, editable=False)
    sha256 = models.CharField("SHA-256", max_length=64, blank=True)
    size_bytes = models.PositiveBigIntegerField(_("bytes"), default=0)
    author_id = models.CharField(max_length=40)
    author_name = models.CharField(_("author"), max_length=150)
    turn = models.ForeignKey(
        "teams.Turn", models.RESTRICT, null=True, blank=True, related_name="artifacts", verbose_name=_("turn")
    )
    """The turn that wrote this version.

    It is null for an upload, and for a file that the server made, which also has no author id.
    """

    objects = ArtifactQuerySet.as_manager()

    class Meta:
        verbose_name = _("file version")
        verbose_name_plural = _("file versions")
        ordering = ["path", "version"]
        constraints = [models.UniqueConstraint(fields=["tree", "path", "version"], name="one_artifact_per_version")]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(is_indexed=False), name="awaiting_index"),
            models.Index(fields=["created_at"], name="files_by_age"),
        ]

    def __str__(self) -> str:
        return f"{self.path} v{self.version}"

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def is_upload(self) -> bool:
        return self.turn_id is None and bool(self.author_id)


class DraftFile(Record):
    """A file attached to an unsent message. It is not part of the tree, and only its owner can see it."""

    tree = models.ForeignKey(Tree, models.CASCADE, related_name="drafts")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    path = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size_bytes = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return self.path


class SearchText(models.Model):
    """The beginning of the text of a file's newest version, stored for search."""

    artifact = models.OneToOneField(Artifact, models.CASCADE, primary_key=True, related_name="search_text")
    text = models.TextField()


class OfficeTemplateQuerySet(models.QuerySet["OfficeTemplate"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(workspace=actor.workspace_id)


class OfficeTemplate(Record):
    """A workspace's template for the Word documents or the slides that its agents write."""

    class Kind(models.TextChoices):
        DOCX = "docx", _("Word documents")
        PPTX = "pptx", _("Slides")

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=4, choices=Kind)
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)

    objects = OfficeTemplateQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "kind"], name="one_template_of_a_kind")]

    def __str__(self) -> str:
        return self.name
