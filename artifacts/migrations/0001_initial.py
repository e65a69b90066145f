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
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("path", models.CharField(max_length=255, verbose_name="path")),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                ("deleted", models.BooleanField(default=False, verbose_name="deleted")),
                ("is_unpacked", models.BooleanField(default=False, verbose_name="unpacked")),
                ("sha256", models.CharField(blank=True, max_length=64, verbose_name="SHA-256")),
                ("size_bytes", models.PositiveBigIntegerField(default=0, verbose_name="bytes")),
                ("author_id", models.CharField(max_length=40)),
                ("author_name", models.CharField(max_length=150, verbose_name="author")),
            ],
            options={
                "ordering": ["path", "version"],
                "verbose_name": "file version",
                "verbose_name_plural": "file versions",
            },
        ),
        migrations.CreateModel(
            name="Tree",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
