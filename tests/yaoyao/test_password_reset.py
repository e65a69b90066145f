from django.test import Client

from tests.support.rest import PASSWORD
from tests.yaoyao.notifications.test_channels import confirm_address

NEW = "another long phrase"


def ask_for_a_link(office, address):
    response = Client().post("/password/forgot", {"email": address})
    office.work()
    return response


def test_a_link_resets_the_password_once_and_ends_tokens(office, mailbox):
    confirm_address(office, mailbox)
    assert ask_for_a_link(office, "ADA@example.com").text == ask_for_a_link(office, "nobody@example.com").text
    assert len(mailbox.messages) == 1
    assert "too common" in Client().post(mailbox.last_link(), {"new_password": "password"}).text
    assert [Client().post(mailbox.last_link(), {"new_password": NEW}).status_code for _try in range(2)] == [302, 404]
    assert Client().post("/login", {"username": "ada", "password": NEW}).status_code == 302
    assert office.refused("GET", "me")["status"] == 401


def test_a_link_expires(office, mailbox, clock):
    confirm_address(office, mailbox)
    ask_for_a_link(office, "ada@example.com")
    clock.shift(3601)
    assert Client().get(mailbox.last_link()).status_code == 404


def test_an_address_needs_the_password_and_its_own_confirmation(office, outsider, mailbox):
    assert office.refused("POST", "me/email", email="eve@example.com")["details"] == {"field": "password"}
    office.send("POST", "me/email", {"email": "ada@example.com", "password": PASSWORD})
    assert outsider.browser().get(mailbox.last_link()).status_code == 404
    ask_for_a_link(office, "ada@example.com")
    assert (len(mailbox.messages), office.get("me")["email"]) == (1, "")


def test_without_a_mail_server_nothing_offers_a_reset(office):
    assert "/password/forgot" not in Client().get("/login").text
    assert "YAOYAO_EMAIL_URL" in office.refused("POST", "me/email", email="a@example.com", password=PASSWORD)["message"]
