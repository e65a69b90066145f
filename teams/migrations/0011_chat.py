from django.db import migrations, models


def keep_unread_mentions(apps, schema_editor):
    """A read mark held only the latest mention in its topic. Each mention is now a notification."""
    database = schema_editor.connection.alias
    marks = apps.get_model("teams", "ReadMark").objects.using(database)
    messages = apps.get_model("teams", "Message").objects.using(database)
    notifications = apps.get_model("notifications", "Notification").objects.using(database)
    for mark in marks.filter(last_mention__gt=models.F("number")):
        for message in messages.filter(topic=mark.topic_id, number=mark.last_mention):
            notifications.get_or_create(
                user_id=mark.user_id, kind="mention", message=message, defaults={"created_at": message.created_at}
            )


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial"), ("teams", "0010_topic_follows")]

    operations = [
        migrations.AddField(
            model_name="message",
            name="edited_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="edited"),
        ),
        migrations.AddField(
            model_name="topic", name="is_untitled", field=models.BooleanField(default=False, editable=False)
        ),
        migrations.RunPython(keep_unread_mentions, migrations.RunPython.noop),
        migrations.RemoveField(model_name="readmark", name="last_mention"),
    ]
