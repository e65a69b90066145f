from artifacts.indexing import index_all
from yaoyao.celery import app


@app.task(name="artifacts.index")
def index() -> None:
    index_all()
