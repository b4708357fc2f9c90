from argparse import ArgumentParser
from typing import Any

from memories.management import printing
from memories.management.base import MemoryCommand, number
from memories.models.actors import Actor


class Command(MemoryCommand):
    help = "Show one memory or proposal in full."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("number", type=number, metavar="N")

    def act(self, by: Actor, **options: Any) -> None:
        memory = self.memory(options["number"], by)
        self.stdout.write(printing.as_json(memory) if options["json"] else printing.in_full(memory, by))
