from argparse import SUPPRESS, ArgumentParser
from typing import Any

from memories.store import profiles
from memoryhub.accounts import links, people
from memoryhub.serving import server
from memoryhub.serving.commands import HubCommand, add_address, open_browser
from memoryhub.serving.running import Part, Process


class Command(HubCommand):
    help = "Run the hub in this terminal, and open it signed in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address(parser, or_last=False)
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
        parts = [Part.WEB.value, Part.WORKER.value]
        parser.add_argument("--only", choices=parts, help="run one part of a team's hub")
        parser.add_argument("--background", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        process = Process(options["only"] or Part.WHOLE, background=options["background"])
        if process.part != Part.WORKER:
            process.host, process.port = options["host"], options["port"]
        server.serve(process, lambda: self.greet(process, browser=not options["no_browser"]))

    def greet(self, process: Process, *, browser: bool) -> None:
        for line in process.news:
            self.stdout.write(line)
        self.stdout.write(f"MemoryHub is running: {process}.")
        if process.part == Part.WHOLE and not process.background:
            if reinstated := profiles.reinstate_administrator():
                self.stdout.write(people.REINSTATED.format(reinstated))
            link = links.issue(profiles.local_user(), process.url)
            # Output that is not a terminal is somebody's log.
            self.stdout.write(
                f"Sign in: {link}" if self.stdout.isatty() else "`memoryhub open` signs you in."
            )
            if browser:
                open_browser(link)
        self.stdout.flush()
