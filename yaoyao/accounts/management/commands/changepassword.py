import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from yaoyao.accounts.actions.users import note_new_password
from yaoyao.accounts.models import User


class Command(changepassword.Command):
    help = "Change a user's password, and end their sessions and API tokens."

    def handle(self, *args: Any, **options: Any) -> str | None:
        said = super().handle(*args, **options)
        note_new_password(User.objects.get(username=options["username"] or getpass.getuser()))
        return said
