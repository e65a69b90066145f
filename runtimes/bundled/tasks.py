from datetime import datetime
from uuid import UUID

from django.utils import translation

from runtimes.bundled import retention
from runtimes.bundled.models import Job
from runtimes.bundled.sync import attend
from yaoyao.celery import app
from yaoyao.core import logs


@app.task(name=Job.TASK)
def attend_to_job(job_id: str) -> None:
    def in_its_language(job: Job) -> datetime | None:
        language = "zh-hans" if job.plan.user_context.language.startswith("zh") else "en"
        with translation.override(language), logs.about(goal=job.goal_id, deployment=job.manager_deployment_id):
            return attend(job)

    Job.attend(UUID(job_id), in_its_language)


@app.task(name="bundled.forget")
def forget(manager_deployment_id: str) -> None:
    retention.forget_deployment(manager_deployment_id)


@app.task(name="bundled.tidy")
def tidy() -> None:
    retention.prune_jobs()
