from argparse import ArgumentParser
from typing import Any

from memories.management import printing
from memories.management.base import MemoryCommand, number
from memories.models.actors import Actor
from memories.prompt.reports import describe_save
from memories.store import actions


class Command(MemoryCommand):
    help = "Replace a memory's text. Its history keeps the old one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("number", type=number, metavar="N")
        parser.add_argument("text")

    def act(self, by: Actor, **options: Any) -> None:
        saved = actions.edit(self.memory(options["number"], by), by=by, text=options["text"])
        self.stdout.write(printing.as_json(saved.memory) if options["json"] else describe_save(saved))
