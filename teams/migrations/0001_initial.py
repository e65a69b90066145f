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
        ("accounts", "__first__"),
        ("agents", "0001_initial"),
        ("artifacts", "0001_initial"),
        ("goals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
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
                        verbose_name="direct chat of",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="teams",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "team",
                "verbose_name_plural": "teams",
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("title", models.CharField(max_length=120, verbose_name="title")),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="topics",
                        to="teams.team",
                        verbose_name="team",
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
                "verbose_name": "topic",
                "verbose_name_plural": "topics",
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
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("number", models.PositiveIntegerField(verbose_name="number")),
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
                        verbose_name="kind",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("streaming", "Being written"),
                            ("complete", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="complete",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "author_kind",
                    models.CharField(
                        choices=[("person", "Person"), ("agent", "Agent"), ("system", "System")],
                        max_length=10,
                        verbose_name="kind of author",
                    ),
                ),
                ("author_id", models.CharField(blank=True, max_length=40)),
                ("author_name", models.CharField(blank=True, max_length=150, verbose_name="author")),
                ("text", models.TextField(blank=True, verbose_name="text")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("outcome", models.CharField(blank=True, max_length=32)),
                ("notes", models.JSONField(blank=True, default=list, verbose_name="notes")),
                ("reasoning", models.TextField(blank=True, verbose_name="reasoning")),
                ("settled_length", models.PositiveIntegerField(default=0)),
                ("hit_hop_limit", models.BooleanField(default=False)),
                (
                    "attachments",
                    models.ManyToManyField(
                        blank=True, related_name="+", to="artifacts.artifact", verbose_name="attachments"
                    ),
                ),
                (
                    "quote",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="teams.message",
                        verbose_name="quote",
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
                        verbose_name="topic",
                    ),
                ),
            ],
            options={
                "verbose_name": "message",
                "verbose_name_plural": "messages",
            },
        ),
        migrations.CreateModel(
            name="Turn",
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
                            ("parked", "Paused"),
                            ("cancelling", "Stopping"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=12,
                        verbose_name="status",
                    ),
                ),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("triggers", models.JSONField(blank=True, default=list)),
                ("hop", models.PositiveSmallIntegerField(default=0)),
                ("asked_at", models.DateTimeField(blank=True, null=True)),
                ("accepted_work", models.BooleanField(default=False)),
                ("concluded", models.BooleanField(default=False)),
                ("window_end", models.PositiveIntegerField(blank=True, null=True)),
                ("seen_files", models.JSONField(blank=True, default=list)),
                ("seen_revision", models.PositiveIntegerField(default=0)),
                ("ready_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="ready")),
                ("fence", models.PositiveIntegerField(default=0)),
                ("grant", models.CharField(blank=True, editable=False, max_length=64)),
                ("pinned_authority", models.CharField(blank=True, editable=False, max_length=80)),
                ("lease_until", models.DateTimeField(blank=True, null=True, verbose_name="lease ends")),
                ("gave_way", models.BooleanField(default=False)),
                ("ran_out", models.BooleanField(default=False)),
                ("lost_leases", models.PositiveSmallIntegerField(default=0, verbose_name="lost leases")),
                ("retries", models.PositiveSmallIntegerField(default=0, verbose_name="retries")),
                ("workspace_calls", models.PositiveSmallIntegerField(default=0)),
                ("seconds_run", models.FloatField(default=0, verbose_name="seconds run")),
                ("ended_at", models.DateTimeField(blank=True, null=True, verbose_name="ended")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="turns",
                        to="agents.agent",
                        verbose_name="agent",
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "turn",
                "verbose_name_plural": "turns",
            },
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
                verbose_name="turn",
            ),
        ),
        migrations.CreateModel(
            name="Fetch",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("urls", models.JSONField(verbose_name="URLs")),
                ("title", models.CharField(blank=True, max_length=200, verbose_name="title")),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fetches",
                        to="teams.turn",
                        verbose_name="turn",
                    ),
                ),
            ],
            options={
                "verbose_name": "fetched page",
                "verbose_name_plural": "fetched pages",
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("request_id", models.UUIDField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("question", "Question"), ("tool", "Tool")],
                        default="question",
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("options", models.JSONField(blank=True, default=list, verbose_name="options")),
                ("tool", models.CharField(blank=True, max_length=100, verbose_name="tool")),
                ("arguments", models.JSONField(blank=True, default=dict, verbose_name="arguments")),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Unanswered"), ("answered", "Answered"), ("cancelled", "Cancelled")],
                        default="open",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[("allow", "Allow"), ("deny", "Deny")],
                        max_length=10,
                        verbose_name="decision",
                    ),
                ),
                ("answer", models.TextField(blank=True, verbose_name="answer")),
                ("answered_by", models.CharField(blank=True, max_length=150, verbose_name="answered by")),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approval",
                        to="teams.message",
                        verbose_name="message",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="teams.turn",
                        verbose_name="turn",
                    ),
                ),
            ],
            options={
                "verbose_name": "approval",
                "verbose_name_plural": "approvals",
            },
        ),
        migrations.CreateModel(
            name="MonthlyUsage",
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
                ("month", models.DateField(default=teams.models.usage.this_month, verbose_name="month")),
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
                "constraints": [models.UniqueConstraint(fields=("workspace", "month"), name="one_usage_per_month")],
                "verbose_name": "monthly usage",
                "verbose_name_plural": "monthly usage",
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
