from typing import Any

from django.db import migrations, models
from django.utils import timezone


def keep_due_work(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    jobs = apps.get_model("jobs.Job").objects.using(database)
    for row in apps.get_model("goals.Goal").objects.using(database).filter(inspection_due=True):
        jobs.create(kind="inspect", key=str(row.id), due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("goals", "0008_traces"), ("jobs", "0001_initial")]

    operations = [
        migrations.RunPython(keep_due_work, migrations.RunPython.noop),
        migrations.RemoveField("goal", "inspection_lease"),
        migrations.RemoveField("goal", "inspection_tries"),
        migrations.AlterField("goal", "inspection_due", models.BooleanField(default=False)),
    ]
