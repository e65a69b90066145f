from teams.goals.models import Assignment, Goal
from teams.models import Turn
from tests.support.model import assign, checked
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.db import reread


def test_reread_gives_what_the_orm_gives(office, model, configure):
    def typed(row):
        return {name: (type(value), value) for name, value in vars(row).items() if name != "_state"}

    configure(input_price="1.5", output_price="2")
    model.will("Lead", assign("Writer", "Part", checked("a.md")))
    office.deliver("Go")
    office.one_turn()
    for kind in (Agent, Assignment, Goal, Profile, Turn, Workspace):
        row = kind.objects.earliest("created_at")
        assert typed(reread(kind, row.id)) == typed(row)
