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
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("text_sha256", models.CharField(max_length=64)),
                ("kind", models.CharField(max_length=10)),
                ("classification", models.JSONField()),
                ("composition", models.JSONField()),
                (
                    "suggested_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agent",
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
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.workspace"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Keyword",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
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
                "ordering": ["created_at"],
                "constraints": [models.UniqueConstraint(fields=("group", "name"), name="one_keyword_per_name")],
            },
        ),
        migrations.CreateModel(
            name="Pattern",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("pattern", models.TextField(max_length=2000, verbose_name="pattern")),
                ("description", models.TextField(blank=True, max_length=2000, verbose_name="description")),
                ("category", models.CharField(blank=True, max_length=60, verbose_name="category")),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.workspace"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
    ]
