import uuid
from decimal import Decimal

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CommandResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64)),
                ("passed", models.BooleanField()),
                ("detail", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Goal",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("model_calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("known_cost_usd", models.DecimalField(decimal_places=8, default=Decimal("0"), max_digits=15)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("stored_criteria", models.JSONField(blank=True, default=list)),
                ("stored_inspection", models.JSONField(blank=True, null=True)),
                ("request", models.TextField()),
                ("mode", models.CharField(choices=[("team", "Team")], default="team", max_length=12)),
                ("expects", models.CharField(choices=[("any", "Any"), ("code", "Code")], default="any", max_length=8)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("generation", models.PositiveIntegerField(default=1)),
                ("pinned_authority", models.CharField(editable=False, max_length=80)),
                ("returned_generation", models.PositiveIntegerField(default=0)),
                ("budget_tokens", models.PositiveBigIntegerField(blank=True, null=True)),
                ("budget_cost_usd", models.DecimalField(blank=True, decimal_places=4, max_digits=12, null=True)),
                ("tokens_before_generation", models.PositiveBigIntegerField(default=0)),
                ("cost_before_generation", models.DecimalField(decimal_places=8, default=Decimal("0"), max_digits=15)),
                ("reaches_the_web", models.BooleanField(default=False)),
                ("stored_evidence", models.JSONField(blank=True, default=list)),
                ("result", models.TextField(blank=True)),
                ("named_deliverables", models.JSONField(blank=True, default=list)),
                ("halt", models.CharField(blank=True, max_length=20)),
                ("halt_reason", models.TextField(blank=True)),
                ("has_news", models.BooleanField(default=False)),
                ("unread_message", models.PositiveIntegerField(default=0)),
                ("idle_wakes", models.PositiveSmallIntegerField(default=0)),
                ("generation_began_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("execution_ended_at", models.DateTimeField(blank=True, null=True)),
                ("inspection_due", models.BooleanField(db_index=True, default=False)),
                ("inspection_lease", models.DateTimeField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("reviewing", "Reviewing"),
                            ("waiting_approval", "Needs approval"),
                            ("waiting", "Needs you"),
                            ("cancelling", "Stopping"),
                            ("cancelled", "Stopped"),
                            ("completed", "Completed"),
                            ("completed_without_deliverable", "Not delivered"),
                            ("needs_codegen", "No code delivered"),
                            ("blocked", "Blocked"),
                            ("failed", "Failed"),
                        ],
                        default="running",
                        max_length=32,
                    ),
                ),
                ("reason_code", models.CharField(blank=True, max_length=20)),
                ("reason", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("generation", models.PositiveIntegerField()),
                ("revision", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("reviewing", "Reviewing"),
                            ("waiting_approval", "Needs approval"),
                            ("waiting", "Needs you"),
                            ("cancelling", "Stopping"),
                            ("cancelled", "Stopped"),
                            ("completed", "Completed"),
                            ("completed_without_deliverable", "Not delivered"),
                            ("needs_codegen", "No code delivered"),
                            ("blocked", "Blocked"),
                            ("failed", "Failed"),
                        ],
                        max_length=32,
                    ),
                ),
                ("reason", models.TextField()),
                ("result", models.TextField(blank=True)),
                ("criteria", models.JSONField()),
                ("notes", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("stored_criteria", models.JSONField(blank=True, default=list)),
                ("stored_inspection", models.JSONField(blank=True, null=True)),
                ("title", models.CharField(max_length=120)),
                ("brief", models.TextField()),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("restarted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("review", "In review"),
                            ("accepted", "Accepted"),
                            ("blocked", "Blocked"),
                            ("failed", "Failed"),
                            ("cancelling", "Stopping"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("history", models.JSONField(blank=True, default=list)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("summary", models.TextField(blank=True)),
                ("notes", models.TextField(blank=True)),
                ("accepted_by", models.CharField(blank=True, max_length=8)),
                ("is_news", models.BooleanField(default=False)),
                ("interrupted", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="agents.agent"
                    ),
                ),
                ("depends_on", models.ManyToManyField(blank=True, related_name="dependants", to="goals.assignment")),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
    ]
