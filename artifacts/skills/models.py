from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Self
from uuid import NAMESPACE_URL, UUID, uuid5

from django.db import models
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact
from artifacts.skills import manifest
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record

SCHEME = "skill://"


class SkillQuerySet(models.QuerySet["Skill"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(workspace=actor.workspace_id)

    def available_in(self, workspace_id: UUID) -> list["Skill"]:
        """The workspace's own skills, and the built-in ones that it has not replaced, by name."""
        by_name = {skill.name: skill for skill in [*built_in(), *self.filter(workspace=workspace_id)]}
        return [by_name[name] for name in sorted(by_name)]


class Skill(Record):
    """A folder in the Agent Skills format. A built-in skill has no row, and no workspace."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    name = models.CharField(_("name"), max_length=64)
    description = models.TextField(_("description"))
    text = models.TextField(manifest.FILE_NAME)
    author_name = models.CharField(_("author"), max_length=150)

    objects = SkillQuerySet.as_manager()

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_skill_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_built_in(self) -> bool:
        return self.workspace_id is None

    @property
    def paths(self) -> list[str]:
        """The paths of its files besides SKILL.md."""
        return [] if self.is_built_in else [file.path for file in self.files.all()]


class SkillFile(Record):
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="files")
    path = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size_bytes = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path

    def as_artifact(self, folder: str) -> Artifact:
        """An unsaved version in this folder, which the readers and the sandbox can open."""
        return Artifact(path=f"{folder}/{self.path}", version=1, sha256=self.sha256, size_bytes=self.size_bytes)


@cache
def built_in() -> list[Skill]:
    files = sorted(Path(__file__).with_name("built_in").glob(f"*/{manifest.FILE_NAME}"))
    return [
        Skill(
            id=uuid5(NAMESPACE_URL, SCHEME + found.name),
            name=found.name,
            description=found.description,
            text=found.text,
            author_name="Yaoyao",
            created_at=datetime.fromtimestamp(0, UTC),
        )
        for found in (manifest.parse(file.read_text(encoding="utf-8"), folder=file.parent.name) for file in files)
    ]
