from uuid import UUID

from runtimes.bundled.attending import attend
from runtimes.bundled.models import Job
from yaoyao.celery import app


@app.task(name=Job.TASK)
def attend_to_job(job_id: str) -> None:
    Job.attend(UUID(job_id), attend)
