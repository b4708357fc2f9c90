from argparse import ArgumentParser
from typing import Any

from memories.management.base import ProfileCommand
from memories.models.actors import Actor
from memories.store import tokens


class Command(ProfileCommand):
    help = "Print a new API token, creating the profile if needed."
    creates_profile = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--name", default="", help="a label for the list of tokens")

    def act(self, by: Actor, **options: Any) -> None:
        self.stdout.write(tokens.issue(options["name"], by=by))
