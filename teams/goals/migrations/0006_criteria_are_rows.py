from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("goals", "0005_reviews"), ("reviews", "0002_from_json")]

    operations = [
        migrations.RemoveField("assignment", "stored_criteria"),
        migrations.RemoveField("goal", "stored_criteria"),
        migrations.RemoveField("goal", "stored_evidence"),
        migrations.RemoveField("commandresult", "detail"),
        migrations.RemoveField("commandresult", "passed"),
    ]
