from argparse import ArgumentParser
from typing import Any

from memoryhub.serving import background
from memoryhub.serving.commands import HubCommand, add_address


class Command(HubCommand):
    help = "Run the hub in the background."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address(parser, or_last=True)

    def handle(self, *args: Any, **options: Any) -> None:
        hub, started = background.start(options["host"], options["port"])
        for line in hub.news if started else ():
            self.stdout.write(line)
        state = "running" if started else "already running"
        self.stdout.write(f"MemoryHub is {state} at {hub.url}. `memoryhub open` signs you in.")
