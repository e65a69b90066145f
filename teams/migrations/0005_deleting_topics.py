from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teams", "0004_review_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="topic",
            name="had_private_material",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="topic",
            name="is_being_deleted",
            field=models.BooleanField(default=False, editable=False),
        ),
    ]
