from uuid import UUID

from runtimes.manager.attending import attend
from runtimes.manager.models import Deployment
from yaoyao.celery import app


@app.task(name=Deployment.TASK)
def attend_to_deployment(deployment_id: str) -> None:
    Deployment.attend(UUID(deployment_id), attend)
