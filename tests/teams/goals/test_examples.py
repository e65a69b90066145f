import pytest

from teams.goals.examples import EXAMPLES
from tests.support.model import call, finish, write

ROWS = "order,item,quantity\n" + "".join(f"A-10{number},lamps,2\n" for number in range(1, 7))
TOTAL = call("query_table", path="sales.csv", sql="SELECT sum(Revenue) FROM t")
WORK = {
    "memo": ("memo.docx", "Revenue came to 3,825,690.", "Revenue came to 1,912,845."),
    "summary": ("summary.md", "# Decision\n\nWe move.", "# Decision\n\nWe move.\n\n# Next steps\n\nSign the lease."),
    "table": ("orders.csv", ROWS.rpartition("A-106")[0], ROWS),
}


@pytest.mark.parametrize("name", list(EXAMPLES))
@pytest.mark.parametrize("is_right", [False, True])
def test_each_example_catches_the_mistake_that_it_names_and_passes_right_work(office, model, name, is_right):
    path, *contents = WORK[name]
    model.always("Lead", lambda request: [*[TOTAL] * (name == "memo"), write(path, contents[is_right]), finish()])
    assert office.browser().post(f"/teams/{office.team['id']}/example", {"example": name}).status_code == 302
    office.work()
    assert (office.all("goals")[0]["status"] == "completed") is is_right
