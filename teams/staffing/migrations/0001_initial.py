import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Classification",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("text_sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("kind", models.CharField(max_length=10, verbose_name="kind")),
                ("classification", models.JSONField(verbose_name="classification")),
                ("composition", models.JSONField(verbose_name="composition")),
                (
                    "suggested_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agent",
                        verbose_name="suggested by",
                    ),
                ),
                (
                    "suggested_in",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teams.topic",
                    ),
                ),
                (
                    "team",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="classification",
                        to="teams.team",
                        verbose_name="team",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "verbose_name": "classification",
                "verbose_name_plural": "classifications",
            },
        ),
        migrations.CreateModel(
            name="Keyword",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                (
                    "group",
                    models.CharField(
                        choices=[
                            ("service_count", "Services"),
                            ("external_apis", "External APIs"),
                            ("database_complexity", "Database"),
                            ("deployment_complexity", "Deployment"),
                            ("testing_requirements", "Testing"),
                            ("ui_complexity", "Interface"),
                            ("auth_complexity", "Sign-in and access"),
                            ("regulation", "Regulation"),
                            ("availability", "Availability"),
                        ],
                        max_length=30,
                        verbose_name="counts towards",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Give a built-in keyword's name to add spellings to it.",
                        max_length=60,
                        verbose_name="keyword",
                    ),
                ),
                (
                    "spellings",
                    models.TextField(
                        blank=True,
                        help_text="With commas between them, or one a line.",
                        max_length=2000,
                        verbose_name="other spellings",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("group", "name"), name="one_keyword_per_name")],
                "ordering": ["created_at"],
                "verbose_name": "keyword",
                "verbose_name_plural": "keywords",
            },
        ),
        migrations.CreateModel(
            name="Pattern",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("pattern", models.TextField(max_length=2000, verbose_name="pattern")),
                ("description", models.TextField(blank=True, max_length=2000, verbose_name="description")),
                ("category", models.CharField(blank=True, max_length=60, verbose_name="category")),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "verbose_name": "pattern",
                "verbose_name_plural": "patterns",
            },
        ),
    ]
