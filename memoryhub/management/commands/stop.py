from typing import Any

from memoryhub.serving import background, running
from memoryhub.serving.commands import HubCommand


class Command(HubCommand):
    help = "Stop the hub. DSH will not start it again until you do."

    def handle(self, *args: Any, **options: Any) -> None:
        running.stopped_marker().touch()
        self.stdout.write("MemoryHub has stopped." if background.stop() else "MemoryHub was not running.")
