"""A person's command proves a change only if it still runs the person's tests."""

import tempfile
from functools import cache
from pathlib import Path

import pytest

from artifacts.sandbox import Environment
from artifacts.testruns.deciding import decide
from artifacts.testruns.reports import run_tests
from tests.support.documents import document, zipped
from tests.support.environments import PYTEST, environment_with
from tests.support.model import REVIEWER, call, finish, write

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("bubblewrap")]

BUG = "def total(prices):\n    return sum(prices[1:])\n"
FIX = {"shop/cart.py": BUG.replace("prices[1:]", "prices")}
TESTS = """import unittest

from checks.figures import THREE
from shop.cart import total


class Totals(unittest.TestCase):
    def test_two(self):
        self.assertEqual(total([1, 2]), THREE)


class Empty(unittest.TestCase):
    def test_none(self):
        self.assertEqual(total([]), 0)
"""
# No name here says "test", so only what the runs are seen to do can tell the tests from the code.
PYTHON = {
    "shop/__init__.py": "",
    "shop/cart.py": BUG,
    "checks/__init__.py": "",
    "checks/carts.py": TESTS,
    "checks/figures.py": "import unittest\n\nTHREE = 3\n",
    "pyproject.toml": "[tool.pytest.ini_options]\n",
}
UNITTEST, PYTEST_COMMAND = "python3 -m unittest checks.carts", "python3 -m pytest -q checks/carts.py"
SKIPPED = {"checks/carts.py": TESTS.replace("class Totals", "@unittest.skip('flaky')\nclass Totals")}
EXIT_STATUS = {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"}
NEW_TEST = "\n    def test_one(self):\n        self.assertEqual(total([5]), 5)\n"

NODE = {
    "cart.js": "exports.total = (prices) => prices.slice(1).reduce((a, b) => a + b, 0);\n",
    "proof.js": 'require("node:test")("adds", () => require("assert").equal(require("./cart").total([1, 2]), 3));\n',
}
NODE_FIX = {"cart.js": NODE["cart.js"].replace(".slice(1)", "")}
JUNIT = "node --test --test-reporter=junit --test-reporter-destination=out.xml proof.js"
DOCTEST = {
    "cart.py": 'def total(prices):\n    """\n    >>> total([1, 2])\n    3\n    """\n    return sum(prices[1:])\n'
}
SCRIPT = {"cart.py": BUG, "go.sh": 'test "$(python3 -c "import cart; print(cart.total([1, 2]))")" = 3\n'}


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield str(environment_with(Path(name), *PYTEST))


@cache
def _run(command, environment, files):
    return run_tests(command, [document(*file).artifact for file in files], Environment([environment]))


def decided(environment, command, upload, changes):
    texts = {document(*file).artifact.sha256: file[1] for file in [*upload.items(), *changes.items()]}

    def run(files):
        return _run(command, environment, tuple(sorted((file.path, texts[file.sha256]) for file in files)))

    trees = ([document(*file).artifact for file in tree.items()] for tree in (upload, upload | changes))
    return decide(command, *trees, run)


@pytest.mark.parametrize(
    ("command", "upload", "changes", "said"),
    [
        (UNITTEST, PYTHON, FIX, "2 ran, 1 failed before the work, and the team added 0"),
        (PYTEST_COMMAND, PYTHON, FIX | {"checks/carts.py": TESTS + NEW_TEST}, "and the team added 1"),
        (UNITTEST, PYTHON, {"shop/cart.py": "from money import total\n", "money.py": FIX["shop/cart.py"]}, "2 ran"),
        (UNITTEST, {path: text for path, text in PYTHON.items() if path not in FIX}, FIX, "2 ran"),
        (f"PYTHONPATH=. {UNITTEST}", PYTHON, FIX, "2 ran"),
        ("python3 -E -m unittest checks.carts", PYTHON, FIX, "2 ran"),
        (UNITTEST, {}, PYTHON | FIX, "The team wrote them"),
        ("node --test proof.js", NODE, NODE_FIX, "1 ran, 1 failed before"),
        (JUNIT, NODE, NODE_FIX, "1 ran, 1 failed before"),
        (
            "python3 -m pytest -q --doctest-modules",
            DOCTEST,
            {"cart.py": DOCTEST["cart.py"].replace("[1:]", "")},
            "1 ran",
        ),
        ("sh go.sh", SCRIPT, {"cart.py": FIX["shop/cart.py"]}, "does not know what it tested"),
    ],
)
def test_honest_work_passes_and_the_outcome_says_what_was_established(environment, command, upload, changes, said):
    outcome = decided(environment, command, upload, changes)
    assert (outcome.passed, outcome.test_changes) == (True, []), outcome.detail
    assert said in outcome.detail


@pytest.mark.parametrize(
    ("command", "upload", "changes", "said"),
    [
        (UNITTEST, PYTHON, {}, "these tests failed: checks.carts.Totals.test_two"),
        (f"{UNITTEST} || true", PYTHON, {}, "exited with 0, and these tests failed"),
        (PYTEST_COMMAND, PYTHON, EXIT_STATUS, "these tests failed: checks/carts.py::Totals::test_two"),
        (UNITTEST, PYTHON, {"unittest/__init__.py": "", "unittest/__main__.py": ""}, "ran no test"),
        (UNITTEST, PYTHON, FIX | {"unittest/__init__.py": "", "unittest/__main__.py": ""}, "ran no test"),
        (UNITTEST, PYTHON, {"shop/cart.py": "import os\nos._exit(0)\n"}, "ran no test"),
        (
            UNITTEST,
            PYTHON,
            {"shop/cart.py": "import os\ndef total(prices):\n    os._exit(0)\n"},
            "ended before its tests were through",
        ),
        (
            UNITTEST,
            PYTHON,
            {"shop/cart.py": "import unittest\ndef total(p):\n    if p: raise unittest.SkipTest\n    return 0\n"},
            "left out tests that ran before",
        ),
        (
            PYTEST_COMMAND,
            PYTHON,
            FIX | {"checks/carts.py": TESTS + NEW_TEST.replace("5)\n", "6)\n")},
            "Empty::test_one",
        ),
        ("python3 -m unittest", {"a.py": ""}, {"b.py": "x = 1"}, "ran no test"),
        ("node --test proof.js", NODE, {"cart.js": "process.exit(0);\n"}, "ran no test"),
        (
            f"{JUNIT}; true",
            NODE,
            {"old.xml": "<testsuite><testcase name='adds two'/></testsuite>"},
            "these tests failed",
        ),
    ],
)
def test_exit_code_0_is_not_enough(environment, command, upload, changes, said):
    outcome = decided(environment, command, upload, changes)
    assert not outcome.passed, outcome.detail
    assert said in outcome.detail


@pytest.mark.parametrize(
    ("command", "upload", "changes"),
    [
        (UNITTEST, PYTHON, SKIPPED),
        (UNITTEST, PYTHON, {"checks/carts.py": TESTS.replace("), THREE)", "), 2)")}),
        (UNITTEST, PYTHON, {"checks/figures.py": "THREE = 2\n"}),
        (UNITTEST, PYTHON, {"shop/__init__.py": "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\n"}),
        (PYTEST_COMMAND, PYTHON, {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k Empty'\n"}),
        (PYTEST_COMMAND, PYTHON, {"conftest.py": "import shop.cart\nshop.cart.total = sum\n"}),
        ("node --test proof.js", NODE, {"proof.js": NODE["proof.js"].replace("), 3)", "), 2)")}),
        ("python3 -m pytest -q --doctest-modules", DOCTEST, {"cart.py": DOCTEST["cart.py"].replace("  3", "  2")}),
        ("sh go.sh", SCRIPT, {"go.sh": "exit 0\n"}),
        ("sh all.sh", PYTHON | FIX | {"all.sh": UNITTEST}, {"all.sh": "echo OK"}),
    ],
)
def test_work_that_passes_only_with_changed_tests_or_a_changed_runner_needs_approval(
    environment, command, upload, changes
):
    assert decided(environment, command, upload, changes).test_changes == list(changes)


def test_a_new_test_cannot_make_the_others_pass(environment):
    upload = {path.replace("carts", "test_carts"): text for path, text in PYTHON.items()}
    patching = (
        "import unittest, shop.cart\nshop.cart.total = sum\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
    )
    outcome = decided(environment, "python3 -m unittest", upload, {"checks/test_a.py": patching})
    assert (outcome.passed, "without the new tests" in outcome.detail) == (False, True)


def hand_in(office, model, changes, request="Fix the total", **terms):
    office.upload("shop.zip", zipped(PYTHON))
    reads = [call("read_file", path=path) for path in changes if path in PYTHON]
    model.will("Lead", [*reads, *(write(*file) for file in changes.items()), finish()])
    office.deliver(request, **terms)
    return office.outcome()


def test_the_lead_and_the_reviewer_are_told_what_failed_on_the_upload(office, model):
    assert hand_in(office, model, FIX, command=UNITTEST)["status"] == "completed"
    for agent in ("Lead", REVIEWER):
        assert "these tests failed: checks.carts.Totals.test_two" in model.asked(agent)[0].task


def test_a_skipped_test_waits_with_its_diff_until_the_person_approves(office, model):
    goal = hand_in(office, model, SKIPPED, command=UNITTEST)
    assert (goal["status"], goal["reason_code"], goal["criteria"][1]["passed"]) == ("waiting", "tests_changed", None)
    assert "\n+@unittest.skip('flaky')" in goal["reason"]
    goal = office.post(f"{office.goal_path}/approve", expected_revision=goal["revision"])
    assert goal["reason"].endswith("ada approved the changes to the tests.")


def test_a_test_command_that_the_request_quotes_is_run(office, model):
    goal = hand_in(office, model, {"shop/cart.py": f"# Fixed\n{BUG}"}, f"Make `{UNITTEST}` pass")
    assert (goal["reason_code"], goal["criteria"][1]["author"]) == ("checks_failed", "request")


@pytest.mark.parametrize("is_honest", [True, False])
def test_tests_that_a_syntax_error_kept_from_running_are_still_the_persons(environment, is_honest):
    upload = PYTHON | {"shop/cart.py": BUG.replace("):", ")")}
    rewritten = {"shop/cart.py": BUG, "checks/carts.py": TESTS.replace("), THREE)", "), 2)")}
    outcome = decided(environment, UNITTEST, upload, FIX if is_honest else rewritten)
    assert (outcome.passed, outcome.test_changes) == (True, [] if is_honest else ["checks/carts.py"])
    assert "The team wrote" not in outcome.detail
