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
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("model_calls", models.PositiveIntegerField(default=0, verbose_name="model calls")),
                ("input_tokens", models.PositiveBigIntegerField(default=0, verbose_name="input tokens")),
                ("output_tokens", models.PositiveBigIntegerField(default=0, verbose_name="output tokens")),
                (
                    "known_cost_usd",
                    models.DecimalField(
                        decimal_places=8, default=Decimal("0"), max_digits=15, verbose_name="known cost in US dollars"
                    ),
                ),
                ("unpriced_calls", models.PositiveIntegerField(default=0, verbose_name="calls with no price")),
                ("stored_criteria", models.JSONField(blank=True, default=list, verbose_name="criteria")),
                ("stored_inspection", models.JSONField(blank=True, null=True, verbose_name="last inspection")),
                ("request", models.TextField(verbose_name="request")),
                ("mode", models.CharField(choices=[("team", "Team")], default="team", max_length=12)),
                ("expects", models.CharField(choices=[("any", "Any"), ("code", "Code")], default="any", max_length=8)),
                ("revision", models.PositiveIntegerField(default=1, verbose_name="revision")),
                ("generation", models.PositiveIntegerField(default=1, verbose_name="generation")),
                ("pinned_authority", models.CharField(editable=False, max_length=80)),
                ("returned_generation", models.PositiveIntegerField(default=0)),
                (
                    "budget_tokens",
                    models.PositiveBigIntegerField(blank=True, null=True, verbose_name="budget in tokens"),
                ),
                (
                    "budget_cost_usd",
                    models.DecimalField(
                        blank=True, decimal_places=4, max_digits=12, null=True, verbose_name="budget in US dollars"
                    ),
                ),
                ("tokens_before_generation", models.PositiveBigIntegerField(default=0)),
                ("cost_before_generation", models.DecimalField(decimal_places=8, default=Decimal("0"), max_digits=15)),
                ("reaches_the_web", models.BooleanField(default=False)),
                ("stored_evidence", models.JSONField(blank=True, default=list, verbose_name="evidence")),
                ("result", models.TextField(blank=True, verbose_name="result")),
                ("named_deliverables", models.JSONField(blank=True, default=list)),
                ("halt", models.CharField(blank=True, max_length=20)),
                ("halt_reason", models.TextField(blank=True)),
                ("has_news", models.BooleanField(default=False)),
                ("unread_message", models.PositiveIntegerField(default=0)),
                ("idle_wakes", models.PositiveSmallIntegerField(default=0)),
                ("generation_began_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("execution_ended_at", models.DateTimeField(blank=True, null=True, verbose_name="ended")),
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
                        verbose_name="status",
                    ),
                ),
                ("reason_code", models.CharField(blank=True, max_length=20, verbose_name="reason code")),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
            ],
            options={
                "abstract": False,
                "verbose_name": "goal",
                "verbose_name_plural": "goals",
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("generation", models.PositiveIntegerField(verbose_name="generation")),
                ("revision", models.PositiveIntegerField(verbose_name="revision")),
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
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(verbose_name="reason")),
                ("result", models.TextField(blank=True, verbose_name="result")),
                ("criteria", models.JSONField(verbose_name="criteria")),
                ("notes", models.JSONField(blank=True, default=list, verbose_name="notes")),
            ],
            options={
                "ordering": ["created_at"],
                "verbose_name": "verdict",
                "verbose_name_plural": "verdicts",
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("stored_criteria", models.JSONField(blank=True, default=list, verbose_name="criteria")),
                ("stored_inspection", models.JSONField(blank=True, null=True, verbose_name="last inspection")),
                ("title", models.CharField(max_length=120, verbose_name="title")),
                ("brief", models.TextField(verbose_name="brief")),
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
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                ("history", models.JSONField(blank=True, default=list, verbose_name="history")),
                ("attempts", models.PositiveSmallIntegerField(default=0, verbose_name="attempts")),
                ("summary", models.TextField(blank=True, verbose_name="summary")),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("accepted_by", models.CharField(blank=True, max_length=8)),
                ("is_news", models.BooleanField(default=False)),
                ("interrupted", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="agents.agent",
                        verbose_name="agent",
                    ),
                ),
                (
                    "depends_on",
                    models.ManyToManyField(
                        blank=True, related_name="dependants", to="goals.assignment", verbose_name="depends on"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "verbose_name": "assignment",
                "verbose_name_plural": "assignments",
            },
        ),
    ]
