from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from teams.goals.graph import Task, draw


@given(st.lists(st.sets(st.integers(0, 12), max_size=4), min_size=1, max_size=12))
def test_any_graph_is_drawn_with_no_overlap_and_every_arrow_pointing_down(dependencies):
    picture = draw(
        [Task(key, "标题" * 40, "Writer", "pending", "Pending", needs) for key, needs in enumerate(dependencies)]
    )
    boxes = {box.task.key: box for box in picture.boxes}
    assert len(boxes) == len(dependencies)
    assert all(0 <= box.x <= picture.width - box.width and box.lines[0].endswith("…") for box in boxes.values())
    for one, other in combinations(boxes.values(), 2):
        assert one.y != other.y or one.x + one.width < other.x or other.x + other.width < one.x
    arrows = {(edge.source.key, edge.target.key) for edge in picture.edges}
    assert all(boxes[source].y < boxes[target].y for source, target in arrows)
    assert arrows >= {(need, key) for key, needs in enumerate(dependencies) for need in needs if need < key}
