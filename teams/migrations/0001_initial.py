import uuid
from decimal import Decimal

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import teams.models.usage


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("artifacts", "0001_initial"),
        ("goals", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("rules", models.TextField(blank=True, verbose_name="rules")),
                ("is_starter", models.BooleanField(default=False)),
                ("archived", models.BooleanField(default=False, verbose_name="archived")),
                (
                    "lead",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="led_teams",
                        to="agents.agent",
                        verbose_name="lead",
                    ),
                ),
                ("members", models.ManyToManyField(related_name="teams", to="agents.agent", verbose_name="members")),
                (
                    "private_to",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="teams", to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("title", models.CharField(max_length=120, verbose_name="title")),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="topics", to="teams.team"
                    ),
                ),
                (
                    "tree",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="artifacts.tree"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="team",
            name="default_topic",
            field=models.OneToOneField(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="teams.topic"
            ),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("question", "Question"),
                            ("approval", "Approval"),
                            ("notice", "Notice"),
                            ("criteria", "Criteria"),
                            ("result", "Result"),
                        ],
                        default="text",
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("streaming", "Streaming"),
                            ("complete", "Complete"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="complete",
                        max_length=10,
                    ),
                ),
                (
                    "author_kind",
                    models.CharField(
                        choices=[("person", "Person"), ("agent", "Agent"), ("system", "System")], max_length=10
                    ),
                ),
                ("author_id", models.CharField(blank=True, max_length=40)),
                ("author_name", models.CharField(blank=True, max_length=150)),
                ("text", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True)),
                ("outcome", models.CharField(blank=True, max_length=32)),
                ("notes", models.JSONField(blank=True, default=list)),
                ("reasoning", models.TextField(blank=True)),
                ("settled_length", models.PositiveIntegerField(default=0)),
                ("hit_hop_limit", models.BooleanField(default=False)),
                ("attachments", models.ManyToManyField(blank=True, related_name="+", to="artifacts.artifact")),
                (
                    "quote",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teams.message",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teams.topic",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="teams.topic",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("model_calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("known_cost_usd", models.DecimalField(decimal_places=8, default=Decimal("0"), max_digits=15)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("person", "Answers a person's message"),
                            ("hop", "Answers an agent's mention"),
                            ("wake", "Decides what a goal needs next"),
                            ("assignment", "Works on an assignment"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("parked", "Parked"),
                            ("cancelling", "Cancelling"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("triggers", models.JSONField(blank=True, default=list)),
                ("hop", models.PositiveSmallIntegerField(default=0)),
                ("asked_at", models.DateTimeField(blank=True, null=True)),
                ("accepted_work", models.BooleanField(default=False)),
                ("concluded", models.BooleanField(default=False)),
                ("window_end", models.PositiveIntegerField(blank=True, null=True)),
                ("seen_files", models.JSONField(blank=True, default=list)),
                ("seen_revision", models.PositiveIntegerField(default=0)),
                ("ready_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fence", models.PositiveIntegerField(default=0)),
                ("grant", models.CharField(blank=True, editable=False, max_length=64)),
                ("pinned_authority", models.CharField(blank=True, editable=False, max_length=80)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("gave_way", models.BooleanField(default=False)),
                ("ran_out", models.BooleanField(default=False)),
                ("lost_leases", models.PositiveSmallIntegerField(default=0)),
                ("retries", models.PositiveSmallIntegerField(default=0)),
                ("workspace_calls", models.PositiveSmallIntegerField(default=0)),
                ("seconds_run", models.FloatField(default=0)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="turns", to="agents.agent"
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="goals.assignment",
                    ),
                ),
                (
                    "goal",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="goals.goal",
                    ),
                ),
                (
                    "origin",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="descendants",
                        to="teams.message",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="turns", to="teams.topic"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="turn",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="messages",
                to="teams.turn",
            ),
        ),
        migrations.CreateModel(
            name="Fetch",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("urls", models.JSONField()),
                ("title", models.CharField(blank=True, max_length=200)),
                ("sha256", models.CharField(max_length=64)),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fetches", to="teams.turn"
                    ),
                ),
            ],
            options={
                "verbose_name": "fetched page",
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("request_id", models.UUIDField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("question", "Question"), ("tool", "Tool")], default="question", max_length=10
                    ),
                ),
                ("options", models.JSONField(blank=True, default=list)),
                ("tool", models.CharField(blank=True, max_length=100)),
                ("arguments", models.JSONField(blank=True, default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("answered", "Answered"), ("cancelled", "Cancelled")],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "decision",
                    models.CharField(blank=True, choices=[("allow", "Allow"), ("deny", "Deny")], max_length=10),
                ),
                ("answer", models.TextField(blank=True)),
                ("answered_by", models.CharField(blank=True, max_length=150)),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="approval", to="teams.message"
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="approvals", to="teams.turn"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MonthlyUsage",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("model_calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("known_cost_usd", models.DecimalField(decimal_places=8, default=Decimal("0"), max_digits=15)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("month", models.DateField(default=teams.models.usage.this_month)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "monthly usage",
                "constraints": [models.UniqueConstraint(fields=("workspace", "month"), name="one_usage_per_month")],
            },
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(fields=("private_to", "lead"), name="one_direct_chat_per_pair"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["running", "cancelling"])),
                fields=("agent",),
                name="one_running_turn_per_agent",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("topic", "number"), name="one_message_per_number"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(fields=("turn", "request_id"), name="one_approval_per_call"),
        ),
    ]
