from datetime import datetime
from uuid import UUID

from django.utils import translation

from runtimes.manager.attending import attend
from runtimes.manager.models import Deployment
from teams.models import Topic
from yaoyao.celery import app


@app.task(name=Deployment.TASK)
def attend_to_deployment(deployment_id: str) -> None:
    def in_its_language(deployment: Deployment) -> datetime | None:
        with translation.override(Topic.objects.get(goal=deployment.goal_id).language):
            return attend(deployment)

    Deployment.attend(UUID(deployment_id), in_its_language)
