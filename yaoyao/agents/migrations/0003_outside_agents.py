import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_alter_profile_workspaces"),
    ]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="command",
            field=models.CharField(blank=True, max_length=2000, verbose_name="command"),
        ),
        migrations.AddField(
            model_name="profile",
            name="is_trusted",
            field=models.BooleanField(default=False, verbose_name="trusted"),
        ),
        migrations.AddField(
            model_name="profile",
            name="model_profile",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="agents.profile",
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="preset",
            field=models.CharField(
                blank=True,
                choices=[("hermes", "Hermes Agent"), ("", "Another ACP agent")],
                max_length=10,
                verbose_name="program",
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="reaches_network",
            field=models.BooleanField(default=False, verbose_name="may use the network"),
        ),
        migrations.AddField(
            model_name="profile",
            name="sealed_environment",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="profile",
            name="kind",
            field=models.CharField(
                choices=[("model", "Model"), ("acp", "Program (ACP)"), ("a2a", "Remote agent (A2A)")],
                default="model",
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="profile",
            name="model",
            field=models.CharField(blank=True, max_length=200, verbose_name="model"),
        ),
        migrations.CreateModel(
            name="ToolServer",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=20,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z][a-z0-9-]*\\Z", "Use small letters, digits and hyphens, such as wiki."
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("command", models.CharField(blank=True, max_length=2000, verbose_name="command")),
                ("url", models.CharField(blank=True, max_length=500, verbose_name="URL")),
                ("sealed_secrets", models.JSONField(blank=True, default=dict, editable=False)),
                ("tools", models.JSONField(blank=True, default=dict, editable=False)),
                ("permissions", models.JSONField(blank=True, default=dict, verbose_name="permissions")),
                (
                    "profile",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_servers",
                        to="agents.profile",
                        verbose_name="profile",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("profile", "name"),
                        name="one_tool_server_per_name",
                        violation_error_message="This profile already has a tool server of that name.",
                    )
                ],
                "ordering": ["name"],
                "verbose_name": "tool server",
                "verbose_name_plural": "tool servers",
            },
        ),
    ]
