from yaoyao.celery import app
from yaoyao.jobs import jobs


@app.task(name="jobs.run")
def run(kind: str, key: str) -> None:
    jobs.run(kind, key)
