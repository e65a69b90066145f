from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("artifacts", "0002_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="artifact",
            name="is_summary",
            field=models.BooleanField(default=False, verbose_name="only a summary"),
        ),
    ]
