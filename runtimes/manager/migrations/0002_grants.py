from django.db import migrations


def add_grants(apps, schema_editor):
    for kind in ("sub_agile", "swarm"):
        apps.get_model("manager", "Grant").objects.get_or_create(runtime_kind=kind)


class Migration(migrations.Migration):
    dependencies = [("manager", "0001_initial")]

    operations = [migrations.RunPython(add_grants, migrations.RunPython.noop)]
