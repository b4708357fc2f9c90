from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from memories import profiles
from memories.actors import Actor
from memories.commands import ProfileCommand
from memoryhub.accounts import links
from memoryhub.serving import background, running
from memoryhub.serving.commands import open_browser

BROWSER_SECONDS = 5


class Command(ProfileCommand):
    help = "Open the hub signed in, starting it if needed, and print the one-time link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--no-browser", action="store_true", help="only print the link")

    def act(self, by: Actor, **options: Any) -> None:
        page = "" if by.profile.name == profiles.DEFAULT else f"/p/{by.profile.name}/"
        link = links.issue(by.user, self.hub_url(), page)
        self.stdout.write(link)
        if not options["no_browser"]:
            open_browser(link).join(BROWSER_SECONDS)

    def hub_url(self) -> str:
        if settings.PUBLIC_URLS:
            return settings.PUBLIC_URLS[0]
        hub = running.web()
        return hub.url if hub and not hub.background else background.start()[0].url
