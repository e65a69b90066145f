import json
from functools import cache, reduce

import pytest
from django.db import connection

from tests.released import surface

GONE = object()
SCHEMAS = "openapi components schemas"
current = cache(surface.current)


def pinned():
    return json.loads(surface.PINNED.read_text())


def changed(path, value):
    copy = pinned()
    *above, last = path.split()
    parent = reduce(lambda node, key: node[int(key) if isinstance(node, list) else key], above, copy)
    if value is GONE:
        del parent[int(last) if isinstance(parent, list) else last]
    else:
        parent[last] = value
    return copy


def test_nothing_breaks_a_program_written_against_the_pinned_surface():
    assert surface.breaks(pinned(), current()) == []


def test_all_of_the_surface_is_pinned():
    # The bounds of an integer field follow the database, and the pin is made on SQLite.
    parts = current().keys() if connection.vendor == "sqlite" else current().keys() - {"openapi"}
    assert [part for part in parts if current()[part] != pinned()[part]] == [], "Run `make pin`"


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("openapi paths /api/v1/inbox", GONE, "GET /api/v1/inbox is gone"),
        ("openapi paths /api/v1/search get parameters", [], "GET /api/v1/search > q is gone"),
        ("openapi paths /api/v1/me get responses 200", GONE, "GET /api/v1/me > 200 is gone"),
        (f"{SCHEMAS} Goal properties reason", GONE, "reason is gone"),
        (f"{SCHEMAS} Goal properties revision type", "string", "revision has another type"),
        (f"{SCHEMAS} Goal properties reason nullable", True, "reason may be null"),
        (f"{SCHEMAS} Goal required", [], "may lack id"),
        (f"{SCHEMAS} GoalStatus enum", ["running"], "cannot be 'completed'"),
        (f"{SCHEMAS} KnownEvent oneOf 0", GONE, "KnownEvent"),
        ("tools write_file", GONE, "write_file is gone"),
        ("settings YAOYAO_REVIEW_MODEL", GONE, "YAOYAO_REVIEW_MODEL is gone"),
        ("protocol $defs StatusChanged properties evidence", GONE, "StatusChanged > evidence is gone"),
        ("protocol $defs Note required", ["message"], "Note requires message"),
        ("protocol $defs Deliverable properties artifact_ids maxItems", 10, "artifact_ids has a lower maxItems"),
        ("protocol $defs OrchestrationPlan required", [], "may lack objective"),
        ("commands yaoyao properties --version", GONE, "yaoyao > --version is gone"),
    ],
)
def test_a_breaking_change_is_named(path, value, complaint):
    assert any(complaint in one for one in surface.breaks(pinned(), changed(path, value)))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (f"{SCHEMAS} Goal properties colour", {"type": "string"}),
        ("tools sing", True),
        ("protocol $defs Note properties colour", {"type": "string"}),
        ("protocol $defs Evidence required", []),
    ],
)
def test_growth_is_no_break(path, value):
    assert surface.breaks(pinned(), changed(path, value)) == []
