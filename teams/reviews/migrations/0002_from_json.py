"""Criteria and evidence move from the JSON of their goals and assignments into rows. Verdicts are not touched."""

import hashlib
import json

from django.db import migrations


def move_into_rows(apps, schema_editor):
    Criterion, Evidence = apps.get_model("reviews", "Criterion"), apps.get_model("reviews", "Evidence")

    for assignment in apps.get_model("goals", "Assignment").objects.iterator():
        Criterion.objects.bulk_create(criteria_of(assignment, Criterion, assignment=assignment))
        if assignment.stored_opinion and assignment.stored_opinion.pop("evidence", None) is not None:
            assignment.save(update_fields=["stored_opinion"])

    for goal in apps.get_model("goals", "Goal").objects.iterator():
        criteria = Criterion.objects.bulk_create(criteria_of(goal, Criterion, goal=goal))
        if goal.named_deliverables:
            # A file that evidence quoted was delivered, whether or not it was named.
            quoted = {item.get("path") for item in goal.stored_evidence} - {None, ""}
            goal.named_deliverables = sorted({*goal.named_deliverables, *quoted})
            goal.save(update_fields=["named_deliverables"])
        Evidence.objects.bulk_create(
            Evidence(
                goal=goal,
                criterion=criteria[item["index"]],
                digest=digest_for(item, goal),
                **{name: item.get(name, "") for name in ("by", "name", "path", "quote")},
            )
            for item in goal.stored_evidence
            if item["index"] < len(criteria)
        )

    # These only saved running a command twice, and hold too little to compare runs. Inspections keep their outcomes.
    apps.get_model("goals", "CommandResult").objects.all().delete()


def criteria_of(work, Criterion, **owner):
    def kind_of(item):
        is_the_request = item["text"] == getattr(work, "request", "").strip() and not item.get("check")
        return "sign_off" if item.get("sign_off") else "request" if is_the_request else "sentence"

    return [
        Criterion(
            position=position,
            kind=kind_of(item),
            author=item["author"],
            text=item["text"],
            stored_check=item.get("check"),
            written_at=item.get("written_at") or work.created_at,
            created_at=work.created_at,
            **owner,
        )
        for position, item in enumerate(work.stored_criteria)
    ]


def digest_for(item, goal):
    """That of the goal's delivered files if the evidence held for them, and otherwise one that matches no files."""
    inspection = goal.stored_inspection or {"files": [], "outcomes": []}
    seen, present = set(item["file_ids"]), {file["id"] for file in inspection["files"]}
    if not (seen == present if item["by"] == "person" else seen <= present):
        return ""
    checked = (path for outcome in inspection["outcomes"] if outcome for path in outcome["paths"])
    wanted = {"changes.patch", *goal.named_deliverables, *checked}
    delivered = [
        (file["path"], file["sha256"])
        for file in inspection["files"]
        if file["is_valid"] and (file["path"] in wanted or not goal.named_deliverables)
    ]
    return hashlib.sha256(json.dumps(sorted(delivered)).encode()).hexdigest()


class Migration(migrations.Migration):
    dependencies = [("reviews", "0001_initial")]

    operations = [migrations.RunPython(move_into_rows)]
