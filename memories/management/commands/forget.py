from argparse import ArgumentParser
from typing import Any

from memories.management import printing
from memories.management.base import MemoryCommand, number
from memories.models.actors import Actor
from memories.store import actions


class Command(MemoryCommand):
    help = "Move a memory to the trash."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("number", type=number, metavar="N")

    def act(self, by: Actor, **options: Any) -> None:
        memory = actions.forget(self.memory(options["number"], by), by=by).memory
        said = f"#{memory.number} is in the trash. The Memories page can restore or erase it."
        self.stdout.write(printing.as_json(memory) if options["json"] else said)
