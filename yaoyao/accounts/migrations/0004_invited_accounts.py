from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_colleagues"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="gets_shared_profiles",
            field=models.BooleanField(default=True, editable=False),
        ),
    ]
