import secrets
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from axes.utils import reset
from django.core.management import CommandError
from django.db import transaction

from memories.management.base import ProfileCommand
from memories.models import Role
from memories.store import profiles
from memoryhub import confirmations
from memoryhub.accounts import people


class Command(ProfileCommand):
    help = "Create an account with a password, or give one a new password and activate it."
    creates_profile = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the name to sign in with")
        super().add_arguments(parser)
        parser.add_argument("--role", choices=Role.values, help="also make them a member of the profile")
        parser.add_argument("--admin", action="store_true", help="let them manage accounts and model routes")
        parser.add_argument(
            "--password-stdin",
            action="store_true",
            help="read the password from standard input; otherwise it is asked for, or made up and printed",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        chosen = sys.stdin.readline().rstrip("\r\n") if options["password_stdin"] else self.ask()
        password = secrets.token_urlsafe(12) if chosen is None else chosen
        with transaction.atomic():
            by = self.actor(options["profile"], options["user"]) if options["role"] else None
            user, news = people.save_account(options["name"], password, administrator=options["admin"])
            if reinstated := profiles.reinstate_administrator():
                news.append(people.REINSTATED.format(reinstated))
            if by:
                profiles.set_member(user.username, options["role"], by=by)
                news.append(f"Their role in {by.profile} is {options['role']}.")
        reset(username=user.username)
        self.stdout.write("\n".join(news))
        if chosen is None:
            self.stdout.write(f"Password: {password}")

    def ask(self) -> str | None:
        if not confirmations.can_ask() or not (password := getpass("Password (empty to make one up): ")):
            return None
        if getpass("Again: ") != password:
            raise CommandError("The two passwords differ. Nothing was changed.")
        return password
