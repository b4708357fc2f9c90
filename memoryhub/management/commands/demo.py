from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from memories.management.base import ProfileCommand
from memories.models.actors import Actor
from memoryhub import demo


class Command(ProfileCommand):
    help = "Fill a separate profile with examples, to try every page without DSH or a model."
    creates_profile = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.set_defaults(profile="demo")

    def act(self, by: Actor, **options: Any) -> None:
        name = by.profile.name
        if by.profile.is_default:
            raise CommandError("The examples need a profile of their own. Leave out --profile.")
        if demo.is_in(by.profile):
            self.stdout.write(f"The profile {name} has the examples already. Delete it to start afresh.")
        else:
            demo.fill(by)
            self.stdout.write(f"Filled the profile {name} with examples.")
        self.stdout.write(f"See them with: memoryhub open --profile {name}")
