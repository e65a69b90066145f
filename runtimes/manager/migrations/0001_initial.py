import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_hidden_workspaces"),
        ("artifacts", "0003_artifact_is_summary"),
        ("goals", "0003_modes"),
        ("teams", "0002_deployment_turns"),
    ]

    operations = [
        migrations.CreateModel(
            name="Deployment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("due_at", models.DateTimeField(blank=True, db_index=True, editable=False, null=True)),
                ("is_nudged", models.BooleanField(default=False, editable=False)),
                ("lease_until", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "runtime_kind",
                    models.CharField(
                        choices=[("sub_agile", "Sub Agile"), ("swarm", "Swarm")], max_length=12, verbose_name="runtime"
                    ),
                ),
                ("sub_mode", models.CharField(blank=True, max_length=40)),
                ("task_id", models.CharField(blank=True, max_length=200, verbose_name="task ID")),
                ("conversation_id", models.CharField(blank=True, max_length=200, verbose_name="conversation ID")),
                ("stored_board", models.JSONField(blank=True, default=dict)),
                (
                    "goal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deployment", to="goals.goal"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "deployment",
                "verbose_name_plural": "deployments",
            },
        ),
        migrations.CreateModel(
            name="Callback",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("runtime_deployment_id", models.CharField(max_length=200)),
                ("sequence", models.PositiveIntegerField()),
                ("body", models.JSONField()),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                (
                    "deployment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="callbacks",
                        to="manager.deployment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                (
                    "runtime_kind",
                    models.CharField(
                        choices=[("sub_agile", "Sub Agile"), ("swarm", "Swarm")],
                        max_length=12,
                        unique=True,
                        verbose_name="runtime",
                    ),
                ),
                (
                    "for_everyone",
                    models.BooleanField(
                        default=True,
                        help_text="Before you untick this, choose below who keeps it. Everyone else's runs in this mode stop.",
                        verbose_name="granted to every workspace",
                    ),
                ),
                (
                    "workspaces",
                    models.ManyToManyField(
                        blank=True,
                        limit_choices_to={"owner__isnull": False},
                        related_name="+",
                        to="accounts.workspace",
                        verbose_name="workspaces",
                    ),
                ),
            ],
            options={
                "verbose_name": "runtime",
                "verbose_name_plural": "runtimes",
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("generation", models.PositiveIntegerField()),
                ("plan", models.JSONField(blank=True, null=True)),
                ("may_have_begun", models.BooleanField(default=False)),
                ("runtime_deployment_id", models.CharField(blank=True, max_length=200)),
                ("applied", models.PositiveIntegerField(default=0)),
                ("runtime_status", models.CharField(blank=True, max_length=10)),
                ("heard_at", models.DateTimeField(blank=True, null=True)),
                ("stop_asked_at", models.DateTimeField(blank=True, null=True)),
                ("stop_was_sent", models.BooleanField(default=False)),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                ("retry_at", models.DateTimeField(blank=True, null=True)),
                (
                    "deployment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="manager.deployment",
                    ),
                ),
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="run", to="teams.turn"
                    ),
                ),
            ],
            options={
                "ordering": ["generation"],
            },
        ),
        migrations.CreateModel(
            name="Relay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("runtime_approval_id", models.CharField(max_length=200)),
                ("is_passed_on", models.BooleanField(default=False)),
                (
                    "approval",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teams.approval"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="relays", to="manager.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Archive",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("artifact_id", models.CharField(max_length=200)),
                ("public_id", models.CharField(blank=True, max_length=200)),
                ("path", models.CharField(max_length=255)),
                ("announcement", models.JSONField()),
                ("refusal", models.TextField(blank=True)),
                ("is_replaced", models.BooleanField(default=False)),
                (
                    "file",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="artifacts.artifact",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="archives", to="manager.run"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="deployment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("task_id", ""), _negated=True),
                fields=("workspace", "task_id"),
                name="one_deployment_per_task",
            ),
        ),
        migrations.AddConstraint(
            model_name="callback",
            constraint=models.UniqueConstraint(
                fields=("deployment", "runtime_deployment_id", "sequence"), name="one_callback_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("deployment", "generation"), name="one_run_per_generation"),
        ),
    ]
