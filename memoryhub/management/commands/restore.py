from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memoryhub import confirmations
from memoryhub.backups import restoring, store
from memoryhub.serving import running
from memoryhub.serving.commands import HubCommand


class Command(HubCommand):
    help = "Go back to a backup, saving the present database first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="a backup")
        parser.add_argument("--noinput", "--no-input", action="store_true", help="do not ask first")

    def handle(self, *args: Any, **options: Any) -> None:
        present, file = store.database_file(), options["file"].expanduser()
        with running.claim(running.Process(running.Part.RESTORE)):
            restoring.verify(file)
            if not options["noinput"]:
                self.confirm(f"Replace {present} with {file}?")
            restored = restoring.restore(file)
        if restored.saved:
            self.stdout.write(f"The database that was replaced is saved as {restored.saved}")
        if restored.carried_from:
            self.stdout.write(
                f"Erasures, accounts and tokens follow {restored.carried_from.name}. "
                f"Memories erased again: {restored.erased}."
            )
        else:
            self.stdout.write("Nothing newer was readable, so repeat any erasure or revocation made since.")
        self.stdout.write(f"Restored {file}. `memoryhub open` starts the hub and signs you in.")

    def confirm(self, question: str) -> None:
        if not confirmations.can_ask():
            raise CommandError("Restoring replaces the database. With no terminal to ask in, add --noinput.")
        if input(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was changed.")
