import json

import psycopg

from tests.support.documents import word
from tests.support.services import new_database


def test_compose_needs_no_server_and_leaves_no_data(new_server, tmp_path):
    (tmp_path / "prd.docx").write_bytes(word("需通过等保三级，使用消息队列"))
    (tmp_path / "patterns.txt").write_text("# Ours\n- Every app is Flutter\n")
    result = json.loads(new_server.command("compose", "prd.docx", "--patterns", "patterns.txt", "--json").stdout)
    assert list(result) == ["classification", "composition"]
    assert result["classification"]["tier"] == "enterprise"
    assert result["composition"]["agents"][3]["type"] == "eng-mobile"
    assert not new_server.folder.exists()


def test_compose_refuses_too_much_text(server, tmp_path):
    (tmp_path / "prd.md").write_text("x" * (1024 * 1024 + 1))
    refused = server.command("compose", "prd.md")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "YAOYAO_MAX_REQUIREMENTS_BYTES" in refused.stderr


def test_compose_knows_the_keywords_of_a_server_on_postgresql(new_server, postgres, furnished_database, tmp_path):
    new_server.variables["DATABASE_URL"] = url = new_database(postgres, like=furnished_database)
    with psycopg.connect(url) as database:
        database.execute(
            'INSERT INTO staffing_keyword (id, created_at, "group", name, spellings) '
            "VALUES (gen_random_uuid(), now(), 'database_complexity', 'dameng', '')"
        )
    (tmp_path / "prd.md").write_text("Keep it in Dameng")
    (hit,) = json.loads(new_server.command("compose", "prd.md").stdout)["classification"]["hits"]
    assert hit["keyword"] == "dameng"


def test_compose_leaves_the_database_of_another_project_alone(new_server, postgres, tmp_path):
    new_server.variables["DATABASE_URL"] = url = new_database(postgres)
    (tmp_path / "prd.md").write_text("It needs Kubernetes")
    (hit,) = json.loads(new_server.command("compose", "prd.md").stdout)["classification"]["hits"]
    assert hit["keyword"] == "kubernetes"
    with psycopg.connect(url) as database:
        assert database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == []
