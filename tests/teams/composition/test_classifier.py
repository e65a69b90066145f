import pytest
from hypothesis import given
from hypothesis import strategies as st

from teams.composition import PRDClassifier
from teams.composition.classifier import confidence_of, tier_of
from teams.composition.vocabulary import DIMENSIONS, builtin, problem_with

classify = PRDClassifier().classify


def keywords(text):
    return [hit["keyword"] for hit in classify(text)["hits"]]


def spread(*counts):
    return dict(zip(DIMENSIONS, counts, strict=False))


@pytest.mark.parametrize("text", ["", " \n"])
def test_an_empty_text_is_simple_with_no_hits(text):
    result = classify(text)
    assert (result["tier"], result["agent_count"], result["override"]) == ("simple", 3, False)
    assert result["features"] == PRDClassifier().extract_features(text) == dict.fromkeys(DIMENSIONS, 0)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("A bot that posts to Slack and translates slash commands", ["chat platform"]),
        ("All specs pass; renders HTML", []),
        ("A landing page. Pricing cards: Free, Pro, Enterprise.", []),
        ("面向企业级客户的落地页", []),
        ("订单、发票等保留三年，并提高可用性", []),
        ("The nines table, SLA tracking, and our RTO (return to office) policy", []),
        ("99.9% of our visitors use a phone", []),
    ],
)
def test_a_part_of_a_word_or_a_plans_name_is_no_requirement(text, found):
    assert (classify(text)["tier"], keywords(text)) == ("simple", found)


def test_chinese_needs_no_spaces():
    features = classify("需要单点登录、消息队列、分库分表和灰度发布")["features"]
    assert {name for name, count in features.items() if count} == {
        "auth_complexity",
        "service_count",
        "database_complexity",
        "deployment_complexity",
    }


@pytest.mark.parametrize(
    "text", ["Must be HIPAA compliant", "需通过等保三级", "SOC2 audit", "Uptime of 99.95%", "可用性不低于99.9%"]
)
def test_a_regulation_or_a_promise_of_availability_makes_it_enterprise(text):
    assert (classify(text)["tier"], classify(text)["agent_count"]) == ("enterprise", 12)


def test_spellings_of_one_keyword_count_once():
    assert keywords("Ｋｕｂｅｒｎｅｔｅｓ, K8S, 容器编排; Micro-services, a microservice, 微服务") == [
        "kubernetes",
        "microservice",
    ]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("No Docker needed.", []),
        ("不需要 Docker", []),
        ("HIPAA does not apply.", []),
        ("We don't need Redis, Kafka or Kubernetes.", []),
        ("Docker and Kubernetes are out of scope", []),
        ("Slack 集成和 Webhook 都用不上", []),
        ("Use SQLite instead of PostgreSQL", ["sqlite"]),
        ("不用 MySQL，改用 PostgreSQL", ["postgresql"]),
        ("No Docker. Kubernetes is a must.", ["kubernetes"]),
        ("No Docker at first. Later we ship Docker images.", ["docker"]),
        ("Not only Redis but also Kafka", ["redis", "event stream"]),
        ("The page cannot be opened without signing in", ["login"]),
        ("没有登录不能下单", ["login"]),
        ("## Out of scope\n- Kubernetes\n### Also\n- Kafka\n## Storage\nRedis", ["redis"]),
        ("Out of scope:\n- Kubernetes\n- Kafka\n\nWe store it in Redis.", ["redis"]),
        ("四、本期不做\n1. 单点登录\n2. 灰度发布\n五、技术要求\n使用 Redis", ["redis"]),
        ("Out of scope:\n- Kafka\n- Docker\nThe system must be HIPAA compliant.", ["hipaa"]),
        ("本期不做\n消息队列\n技术要求\n需通过等保三级。", ["mlps"]),
        ("5. Out of scope\n- Kafka\n\nTechnical requirements\nDocker", ["docker"]),
        ("## Out-of-scope items\n- Kubernetes\n- HIPAA", []),
        ("Out of scope\n\nKubernetes\n\nKafka\n\nHIPAA\n\nWe store it in Redis.", ["redis"]),
        ("No HIPAA violations. 避免违反等保要求", ["hipaa", "mlps"]),
        ("5. Non-goals\n1. Kafka\n2. Helm\n6. Storage\nRedis", ["redis"]),
    ],
)
def test_what_is_ruled_out_does_not_count_and_nothing_else_is_lost(text, found):
    assert keywords(text) == found


def test_a_skipped_keyword_says_why():
    skipped = classify("No Docker.\n\n# Out of scope\nKafka")["skipped"]
    assert [(hit["text"], hit["why"]) for hit in skipped] == [("Docker", "negated"), ("Kafka", "out_of_scope")]


@given(st.text("ﬁß㍿İ\u00ad\u200b😀字x. ", max_size=20))
def test_a_hit_points_at_its_place_whatever_folding_did_before_it(before):
    text = f"{before}. Uses ＲＥＤＩＳ and air\u00adﬂow"
    places = [(hit["start"], hit["text"]) for hit in classify(text)["hits"]]
    assert places == [(len(before) + 7, "ＲＥＤＩＳ"), (len(before) + 17, "air\u00adﬂow")]


@pytest.mark.parametrize(
    ("counts", "tier"),
    [
        ((3, 2), "simple"),
        ((3, 3), "standard"),
        ((1, 1, 1), "standard"),
        ((3, 3, 3, 2), "standard"),
        ((3, 3, 3, 3), "complex"),
        ((5, 5, 5), "standard"),
        ((16,), "complex"),
        ((20, 5), "complex"),
        ((20, 6), "enterprise"),
    ],
)
def test_tiers_change_at_their_boundaries(counts, tier):
    assert tier_of(spread(*counts)) == tier


@pytest.mark.parametrize(
    ("counts", "confidence"),
    [((), 0.7), ((2,), 0.675), ((5,), 0.525), ((10,), 0.725), ((2, 2, 2, 2, 2), 0.775), ((26,), 0.525), ((40,), 0.95)],
)
def test_confidence_grows_with_the_distance_from_a_boundary(counts, confidence):
    assert confidence_of(spread(*counts)) == confidence


def test_the_override_forces_the_tier_and_says_so(monkeypatch, caplog):
    monkeypatch.setenv("LOKI_COMPLEXITY", " Enterprise")
    result = classify("Uses Redis")
    assert [result[key] for key in ("tier", "scored_tier", "confidence", "agent_count", "override")] == [
        *("enterprise", "simple", 1.0, 12, True)
    ]
    assert result["features"]["database_complexity"] == 1
    assert "LOKI_COMPLEXITY forces the tier enterprise" in caplog.text


def test_an_invalid_override_is_warned_about_and_ignored(monkeypatch, caplog):
    monkeypatch.setenv("LOKI_COMPLEXITY", "huge")
    assert (classify("")["tier"], classify("")["override"]) == ("simple", False)
    assert "'huge' is ignored" in caplog.text


def test_every_term_of_the_vocabulary_finds_its_own_keyword():
    assert [term for keyword, term in builtin().terms if keyword.name not in keywords(term)] == []


@pytest.mark.parametrize("term", ["...", "a; b", "without"])
def test_a_term_that_could_never_match_is_told_apart(term):
    assert problem_with(term)
    assert not problem_with("Node.js")
