from datetime import datetime
from uuid import UUID

from django.utils import translation

from runtimes.manager.actions import intake
from runtimes.manager.models import Deployment
from runtimes.manager.sync import attend
from teams.models import Topic
from yaoyao.celery import app
from yaoyao.core import logs


@app.task(name=Deployment.TASK)
def attend_to_deployment(deployment_id: str) -> None:
    def in_its_language(deployment: Deployment) -> datetime | None:
        language = Topic.objects.get(goal=deployment.goal_id).language
        with translation.override(language), logs.about(goal=deployment.goal_id, deployment=deployment.id):
            return attend(deployment)

    Deployment.attend(UUID(deployment_id), in_its_language)


@app.task(name="manager.tidy")
def tidy() -> None:
    intake.prune()
