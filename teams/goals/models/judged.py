from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from teams.reviews.findings import Finding, findings
from teams.reviews.inspections import Inspection
from teams.reviews.models import Criterion
from yaoyao.core.prepared import insert, prepared, update


class Judged(models.Model):
    """Work that has criteria. The last inspection is stored as JSON, and read here as a typed value."""

    stored_inspection = models.JSONField(_("last inspection"), null=True, blank=True)

    class Meta:
        abstract = True

    def refresh_from_db(self, *arguments: Any, **options: Any) -> None:
        for cached in ("criteria", "dependency_ids"):
            vars(self).pop(cached, None)
        super().refresh_from_db(*arguments, **options)

    @cached_property
    def criteria(self) -> list[Criterion]:
        prefetched = getattr(self, "_prefetched_objects_cache", {}).get("criterion_set")
        return _criteria_of(type(self), self.pk) if prefetched is None else list(prefetched)

    def save_criteria(self, criteria: list[Criterion]) -> None:
        """Replace the stored criteria with these. A changed criterion keeps its id, but loses its evidence."""
        stored = {one.id: one.written_at for one in self.criteria}
        if gone := stored.keys() - {one.id for one in criteria if stored.get(one.id) == one.written_at}:
            Criterion.objects.filter(id__in=gone).delete()
        for position, criterion in enumerate(criteria):
            if criterion.id in gone or criterion.id not in stored:
                criterion.position = position
                setattr(criterion, str(self._meta.model_name), self)
                insert(criterion)
            elif criterion.position != position:
                criterion.change(position=position)
        self.criteria = criteria
        if self.stored_inspection:
            self.stored_inspection = None
            update(self, ["stored_inspection"])

    @property
    def inspection(self) -> Inspection | None:
        return Inspection.model_validate(self.stored_inspection) if self.stored_inspection else None

    @inspection.setter
    def inspection(self, inspection: Inspection | None) -> None:
        self.stored_inspection = inspection.as_json() if inspection else None

    @property
    def findings(self) -> list[Finding]:
        return self.findings_in(self.inspection)

    def findings_in(self, inspection: Inspection | None) -> list[Finding]:
        return findings(self.criteria, inspection)


@prepared
def _criteria_of(kind: type[Judged], work_id: UUID) -> models.QuerySet[Criterion]:
    return Criterion.objects.filter(**{str(kind._meta.model_name): work_id})
