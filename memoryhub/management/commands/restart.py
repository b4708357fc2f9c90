from typing import Any

from memoryhub.management.commands import start
from memoryhub.serving import background


class Command(start.Command):
    help = "Check that a new hub can start, then stop this one and start it in the background."

    def handle(self, *args: Any, **options: Any) -> None:
        background.make_way(options["host"], options["port"])
        super().handle(*args, **options)
