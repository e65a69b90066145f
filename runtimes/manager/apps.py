from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class ManagerConfig(AppConfig):
    name = "runtimes.manager"
    verbose_name = _("Runtimes")

    def ready(self) -> None:
        post_migrate.connect(self.add_grants, sender=self, dispatch_uid="add_grants")

    def add_grants(self, **signal: Any) -> None:
        """Gives each runtime its row in Django admin, also in a database that was made without the migrations."""
        grants = self.get_model("Grant")
        if grants._meta.db_table in connection.introspection.table_names():
            for kind in ("sub_agile", "swarm"):
                grants._default_manager.get_or_create(runtime_kind=kind)
