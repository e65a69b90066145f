import uuid

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("path", models.CharField(max_length=255)),
                ("version", models.PositiveIntegerField()),
                ("deleted", models.BooleanField(default=False)),
                ("is_unpacked", models.BooleanField(default=False)),
                ("sha256", models.CharField(blank=True, max_length=64)),
                ("size_bytes", models.PositiveBigIntegerField(default=0)),
                ("author_id", models.CharField(max_length=40)),
                ("author_name", models.CharField(max_length=150)),
            ],
            options={
                "ordering": ["path", "version"],
            },
        ),
        migrations.CreateModel(
            name="Tree",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
