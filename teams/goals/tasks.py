from uuid import UUID

from teams.goals.actions.judging import inspect_and_judge
from yaoyao.celery import app
from yaoyao.core import logs


@app.task(name="goals.judge")
def judge_goal(goal_id: str) -> None:
    with logs.about(goal=goal_id):
        inspect_and_judge(UUID(goal_id))
