from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_hidden_workspaces"),
        ("agents", "0002_alter_profile_workspaces"),
        ("goals", "0003_modes"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="turn",
            name="one_running_turn_per_agent",
        ),
        migrations.AddField(
            model_name="topic",
            name="group",
            field=models.CharField(blank=True, max_length=200, verbose_name="group"),
        ),
        migrations.AlterField(
            model_name="turn",
            name="kind",
            field=models.CharField(
                choices=[
                    ("person", "Answers a person's message"),
                    ("hop", "Answers an agent's mention"),
                    ("wake", "Decides what a goal needs next"),
                    ("assignment", "Works on an assignment"),
                    ("deployment", "Stands for a runtime's run"),
                ],
                max_length=12,
                verbose_name="kind",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("state__in", ["running", "cancelling"]), models.Q(("kind", "deployment"), _negated=True)
                ),
                fields=("agent",),
                name="one_running_turn_per_agent",
            ),
        ),
    ]
