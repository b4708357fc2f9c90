from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from memories import profiles
from memories.actors import Actor
from memories.errors import Refusal
from memories.models import Profile, User
from memories.text import storable


class ProfileCommand(BaseCommand):
    """A command that acts as the local user in one profile."""

    requires_system_checks: list[str] = []
    creates_profile = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--profile", default=profiles.DEFAULT, metavar="NAME", help="the profile to use")
        parser.add_argument("--user", metavar="NAME", help="on a team's hub, the member to act for")

    def act(self, by: Actor, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.act(self.actor(options["profile"], options["user"]), **options)
        except Refusal as refusal:
            raise CommandError(refusal.describe()) from refusal

    def actor(self, profile_name: str, username: str | None) -> Actor:
        user: User | None = profiles.local_user()
        if username:
            user = User.objects.filter(username=storable(username)).first()
        if user is None:
            raise CommandError(f"There is no user called {username}.")
        profile = Profile.objects.filter(name=storable(profile_name)).first()
        if profile is None and (self.creates_profile or profile_name == profiles.DEFAULT):
            profile = profiles.create(profile_name, owner=user)
        if profile is None:
            names = ", ".join(Profile.objects.visible_to(user).values_list("name", flat=True))
            raise CommandError(f"There is no profile called {profile_name}. There are: {names}.")
        return Actor.of(user, profile)
