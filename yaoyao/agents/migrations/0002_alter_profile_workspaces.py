from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_hidden_workspaces"),
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="profile",
            name="workspaces",
            field=models.ManyToManyField(
                blank=True,
                limit_choices_to={"owner__isnull": False},
                related_name="+",
                to="accounts.workspace",
                verbose_name="workspaces",
            ),
        ),
    ]
