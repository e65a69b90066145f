import pytest

from teams.composition import CompositionError, PRDClassifier, SwarmComposer
from teams.composition.roles import ROLES
from teams.composition.suggestion import suggest

BASE = ["orch-planner", "eng-backend", "review-code"]
SAAS = """
Build a SaaS platform with OAuth2 login, PostgreSQL, Docker deployment,
CI/CD, webhook integrations, and dashboard with real-time updates.
"""


def compose(text, patterns=None):
    return SwarmComposer().compose(PRDClassifier().classify(text), org_patterns=patterns)


def types(needs):
    return [need["type"] for need in needs]


def test_the_cap_keeps_the_roles_with_most_evidence_and_names_the_rest():
    team = compose(SAAS)
    assert types(team["agents"]) == [*BASE, "eng-frontend", "ops-devops", "ops-security"]
    assert types(team["uncovered"]) == ["eng-database", "eng-api"]
    assert [(one["role"], one["priority"]) for one in team["agents"][2:4]] == [("review", 1), ("engineering", 2)]
    assert team["composition_source"] == "classifier"
    assert "Tier: standard" in team["rationale"]
    assert "No room for: eng-database, eng-api" in team["rationale"]


def test_an_enterprise_project_with_every_need_has_twelve_members():
    team = compose(f"{SAAS} Unit tests. GDPR applies.")
    assert [one["priority"] for one in team["agents"]] == [1] * 3 + [2] * 6 + [3] * 3
    assert types(team["agents"][9:]) == ["ops-compliance", "ops-sre", "data-analytics"]


def test_the_base_team_survives_any_cap():
    classification = {"tier": "simple", "agent_count": 1, "features": {"ui_complexity": 2}}
    team = SwarmComposer().compose(classification)
    assert (types(team["agents"]), types(team["uncovered"])) == (BASE, ["eng-frontend"])


def test_patterns_add_their_roles_once_by_whole_words():
    patterns = [
        {"name": "Apps", "pattern": "We standardize on Flutter", "category": "mobile", "owner": "anyone"},
        {"description": "所有推荐都用机器学习"},
        {"pattern": "PostgreSQL everywhere. No Kubernetes. Reactors are irrelevant."},
    ]
    team = compose("HIPAA. PostgreSQL.", patterns)
    assert types(team["agents"])[3:6] == ["eng-database", "eng-mobile", "data-ml"]
    assert (len(team["agents"]), team["composition_source"]) == (9, "org_knowledge")


def test_patterns_do_not_displace_what_the_text_asks_for():
    team = compose("PostgreSQL, a password and Stripe", [{"pattern": "React, Next.js, Kubernetes and Terraform"}])
    assert set(types(team["agents"])[3:]) == {"eng-database", "eng-api", "ops-security"}


def test_a_pattern_whose_role_found_no_room_is_not_called_the_source():
    team = compose("A script", [{"pattern": "Flutter"}])
    assert (team["composition_source"], types(team["uncovered"])) == ("classifier", ["eng-mobile"])


def test_an_override_is_named_as_the_source(monkeypatch):
    monkeypatch.setenv("LOKI_COMPLEXITY", "enterprise")
    assert compose(SAAS, [{"pattern": "Flutter"}])["composition_source"] == "override"


GOOD = {"tier": "simple", "agent_count": 3, "features": {}}


@pytest.mark.parametrize(
    ("classification", "patterns", "cause"),
    [
        (None, None, "classification"),
        ({"tier": "simple", "agent_count": 3}, None, "features: Field required"),
        ({**GOOD, "tier": "huge"}, None, "classification.tier"),
        ({**GOOD, "agent_count": "3"}, None, "agent_count"),
        ({**GOOD, "features": {"ui": 1}}, None, "'ui' is not one of"),
        ({**GOOD, "features": {"ui_complexity": -1}}, None, "features.ui_complexity"),
        (GOOD, ["React"], "org_patterns.0"),
        (GOOD, [{"nmae": "React"}], "org_patterns.0: it has no name"),
    ],
)
def test_malformed_input_is_an_error_that_names_the_field(classification, patterns, cause):
    with pytest.raises(CompositionError, match=cause):
        SwarmComposer().compose(classification, patterns)


@pytest.mark.parametrize(
    ("text", "member"),
    [
        ("调研国内五家向量数据库，给我一份对比报告和一张价格表", "research-sources"),
        ("Analyse this CSV of orders and find the trend by month", "data-analytics"),
        ("写一篇新品发布的新闻稿", "write-edit"),
        ("Build a calculator", "eng-backend"),
        ("帮我写一个贪吃蛇", "eng-backend"),
        ("Build a tool that compares two CSV files", "eng-backend"),
    ],
)
def test_the_suggestion_fits_the_kind_of_work_while_compose_keeps_the_base_team(text, member):
    suggestion = suggest(text)
    assert member in types(suggestion.agents)
    assert types(suggestion.composition["agents"])[:3] == BASE


def test_every_role_has_its_own_name_and_instructions_in_both_languages():
    for language in ("en", "zh"):
        assert len({role.names[language] for role in ROLES.values()}) == len(ROLES)
        assert min(len(role.instructions[language]) for role in ROLES.values()) > 50
