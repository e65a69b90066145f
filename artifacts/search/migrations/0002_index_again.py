from django.db import migrations


def index_again(apps, schema_editor):
    """The files that were already searchable have no passages yet."""
    apps.get_model("artifacts", "Artifact").objects.filter(search_text__isnull=False).update(is_indexed=False)


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [migrations.RunPython(index_again, migrations.RunPython.noop)]
