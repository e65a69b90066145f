from typing import Any

from django.db import migrations, models


def keep_due_work(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    jobs = apps.get_model("jobs.Job").objects.using(database)
    for row in apps.get_model("bundled.Job").objects.using(database).exclude(due_at=None):
        jobs.create(kind="sync_hosted_run", key=str(row.id), due_at=row.due_at)


class Migration(migrations.Migration):
    dependencies = [("bundled", "0001_initial"), ("jobs", "0001_initial")]

    operations = [
        migrations.RunPython(keep_due_work, migrations.RunPython.noop),
        migrations.RemoveField("job", "due_at"),
        migrations.RemoveField("job", "is_nudged"),
        migrations.RemoveField("job", "lease_until"),
        migrations.RenameModel("Job", "HostedRun"),
        migrations.RemoveConstraint("outgoing", "one_outgoing_per_number"),
        migrations.RenameField("outgoing", "job", "run"),
        migrations.AddConstraint(
            "outgoing", models.UniqueConstraint(fields=("run", "sequence"), name="one_outgoing_per_number")
        ),
        migrations.AlterField(
            "hostedrun",
            "goal",
            models.OneToOneField("goals.Goal", models.CASCADE, null=True, blank=True, related_name="hosted_run"),
        ),
    ]
