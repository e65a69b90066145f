from playwright.sync_api import expect

from tests.browser.conftest import send, sign_in
from tests.support.documents import word
from tests.support.model import assign, call, checked, finish, write


def test_an_uploaded_document_becomes_a_team_that_delivers(page, server, model, tmp_path):
    api = server.start().api
    document = tmp_path / "需求 v2.docx"
    needs = "Build a booking site with PostgreSQL, password login and a dashboard."
    document.write_bytes(word(("Bookings", "Title"), needs, ("Out of scope", "Heading 1"), ("Kafka", "List Bullet")))
    sign_in(page, server.url)
    page.get_by_role("link", name="New team").click()
    page.get_by_role("link", name="New team from requirements").click()
    page.get_by_label("Or upload a document").set_input_files(document)
    page.get_by_role("button", name="Propose a team").click()

    expect(page.locator("#tier")).to_have_text("Standard project")
    expect(page.locator(".score")).to_contain_text("confidence, from 4 keywords")
    page.get_by_text("Show them in the text").click()
    expect(page.locator(".source mark")).to_have_text(["PostgreSQL", "password", "login", "dashboard"])
    expect(page.locator(".source s")).to_have_text("Kafka")
    page.get_by_role("checkbox", name="Frontend engineer").uncheck()
    page.get_by_label("Agent for Code reviewer").select_option(label="Reuse Writer")
    page.get_by_role("button", name="Create team").click()
    expect(page.locator("#topic header")).to_contain_text(
        "Bookings · Lead, Writer, Backend engineer, Security engineer, Database engineer"
    )

    schema = assign("Database engineer", "Schema", checked("schema.sql", contains=["create table"]))
    model.will("Lead", schema, "Assigned", finish())
    read = call("read_file", path="requirements.md")
    model.will("Database engineer", read, write("schema.sql", "CREATE TABLE bookings (id int);"))
    send(page, "Design the schema", deliver=True)
    expect(page.locator("#goal-status")).to_have_text("Completed")
    expect(page.locator("#deliverables")).to_contain_text("schema.sql")
    assert needs in model.results("Database engineer")[0]["content"]
    assert len(api.all("classifications")) == 1
