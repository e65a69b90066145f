from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("turns", "0002_queue_waits"),
    ]

    operations = [
        migrations.AddField(
            model_name="savedstep",
            name="is_inherited",
            field=models.BooleanField(default=False),
        ),
    ]
