import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import yaoyao.agents.providers


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=60, unique=True, verbose_name="name")),
                ("kind", models.CharField(choices=[("model", "Model")], default="model", max_length=10)),
                (
                    "provider",
                    models.CharField(
                        choices=yaoyao.agents.providers.choices,
                        default="compatible",
                        max_length=20,
                        verbose_name="provider",
                    ),
                ),
                ("model", models.CharField(max_length=200, verbose_name="model")),
                ("base_url", models.CharField(blank=True, max_length=500, verbose_name="base URL")),
                ("sealed_api_key", models.TextField(blank=True, editable=False)),
                ("calls_tools", models.BooleanField(default=True, editable=False)),
                (
                    "max_running_turns",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="turns at once",
                    ),
                ),
                (
                    "first_token_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="seconds to wait for the first token",
                    ),
                ),
                (
                    "chunk_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="seconds to wait between chunks",
                    ),
                ),
                (
                    "turn_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="seconds that a turn may run",
                    ),
                ),
                ("takes_images", models.BooleanField(default=False, verbose_name="the model takes images")),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="US dollars per million input tokens",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="US dollars per million output tokens",
                    ),
                ),
                ("tools", models.JSONField(blank=True, default=dict)),
                (
                    "search",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "No search"),
                            ("provider", "The model provider's own"),
                            ("searxng", "SearXNG"),
                            ("tavily", "Tavily"),
                        ],
                        max_length=10,
                        verbose_name="search service",
                    ),
                ),
                ("search_url", models.CharField(blank=True, max_length=500, verbose_name="search URL")),
                ("sealed_search_key", models.TextField(blank=True, editable=False)),
                (
                    "private_hosts",
                    models.JSONField(blank=True, default=list, verbose_name="private hosts that may be read"),
                ),
                (
                    "sandbox_environment",
                    models.JSONField(blank=True, default=list, verbose_name="folders mounted in the sandbox"),
                ),
                (
                    "for_everyone",
                    models.BooleanField(
                        default=True,
                        help_text="Before you untick this, choose below who keeps it. Everyone else loses it, and their work stops.",
                        verbose_name="granted to every workspace",
                    ),
                ),
                (
                    "workspaces",
                    models.ManyToManyField(
                        blank=True, related_name="+", to="accounts.workspace", verbose_name="workspaces"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "verbose_name": "profile",
                "verbose_name_plural": "profiles",
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=60, verbose_name="name")),
                ("instructions", models.TextField(blank=True, verbose_name="instructions")),
                ("can_manage_team", models.BooleanField(default=False, verbose_name="may form teams and lead goals")),
                ("archived", models.BooleanField(default=False, verbose_name="archived")),
                ("config_version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="creations",
                        to="agents.agent",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="agents.profile",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
            },
        ),
    ]
