from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_invited_accounts"),
        ("agents", "0003_outside_agents"),
    ]

    # Tool servers that exist keep the reach that they had. Only new ones get the narrow defaults.
    operations = [
        migrations.AddField(
            model_name="toolserver",
            name="for_everyone",
            field=models.BooleanField(default=True, verbose_name="granted to every workspace that has its profile"),
        ),
        migrations.AddField(
            model_name="toolserver",
            name="is_trusted",
            field=models.BooleanField(default=True, verbose_name="trusted"),
        ),
        migrations.AddField(
            model_name="toolserver",
            name="reaches_network",
            field=models.BooleanField(default=False, verbose_name="may use the network"),
        ),
        migrations.AddField(
            model_name="toolserver",
            name="workspaces",
            field=models.ManyToManyField(
                blank=True,
                limit_choices_to={"owner__isnull": False},
                related_name="+",
                to="accounts.workspace",
                verbose_name="workspaces",
            ),
        ),
        migrations.AlterField(
            model_name="toolserver",
            name="for_everyone",
            field=models.BooleanField(default=False, verbose_name="granted to every workspace that has its profile"),
        ),
        migrations.AlterField(
            model_name="toolserver",
            name="is_trusted",
            field=models.BooleanField(default=False, verbose_name="trusted"),
        ),
    ]
