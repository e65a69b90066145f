from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SearchConfig(AppConfig):
    name = "artifacts.search"

    def ready(self) -> None:
        from artifacts.search import engines

        post_migrate.connect(engines.install, sender=self)
