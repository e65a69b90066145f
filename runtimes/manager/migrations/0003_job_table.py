from typing import Any

from django.db import migrations


def keep_due_work(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    jobs = apps.get_model("jobs.Job").objects.using(database)
    for row in apps.get_model("manager.Deployment").objects.using(database).exclude(due_at=None):
        jobs.create(kind="sync_deployment", key=str(row.id), due_at=row.due_at)


class Migration(migrations.Migration):
    dependencies = [("manager", "0002_grants"), ("jobs", "0001_initial")]

    operations = [
        migrations.RunPython(keep_due_work, migrations.RunPython.noop),
        migrations.RemoveField("deployment", "due_at"),
        migrations.RemoveField("deployment", "is_nudged"),
        migrations.RemoveField("deployment", "lease_until"),
    ]
