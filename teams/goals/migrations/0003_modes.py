from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("goals", "0002_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="phase",
            field=models.CharField(
                blank=True,
                choices=[
                    ("requirements", "Requirements"),
                    ("design", "Design"),
                    ("development", "Development"),
                    ("testing", "Testing"),
                    ("review", "Review"),
                ],
                max_length=12,
                verbose_name="phase",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="stored_opinion",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="goal",
            name="code_was_promised",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="goal",
            name="is_hosted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="goal",
            name="refused_files",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AlterField(
            model_name="goal",
            name="mode",
            field=models.CharField(
                choices=[("team", "Team"), ("sub_agile", "Sub Agile"), ("swarm", "Swarm")],
                default="team",
                max_length=12,
                verbose_name="mode",
            ),
        ),
    ]
