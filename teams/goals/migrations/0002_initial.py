import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("artifacts", "0002_initial"),
        ("goals", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="goal",
            name="origin",
            field=models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="teams.topic"
            ),
        ),
        migrations.AddField(
            model_name="goal",
            name="topic",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="goal", to="teams.topic", verbose_name="topic"
            ),
        ),
        migrations.AddField(
            model_name="goal",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.workspace",
                verbose_name="workspace",
            ),
        ),
        migrations.AddField(
            model_name="commandresult",
            name="goal",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="command_results",
                to="goals.goal",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="goal",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="goals.goal",
                verbose_name="goal",
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="artifacts",
            field=models.ManyToManyField(related_name="+", to="artifacts.artifact", verbose_name="files"),
        ),
        migrations.AddField(
            model_name="verdict",
            name="goal",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="verdicts",
                to="goals.goal",
                verbose_name="goal",
            ),
        ),
        migrations.AddField(
            model_name="goal",
            name="verdict",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="goals.verdict",
            ),
        ),
        migrations.AddConstraint(
            model_name="commandresult",
            constraint=models.UniqueConstraint(fields=("goal", "key"), name="one_result_per_run"),
        ),
    ]
