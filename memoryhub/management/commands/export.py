from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memories.actors import Actor
from memories.commands import ProfileCommand
from memoryhub.transfer.exporting import as_json


class Command(ProfileCommand):
    help = "Export a profile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--output", type=Path, metavar="FILE")

    def act(self, by: Actor, **options: Any) -> None:
        if options["output"]:
            with options["output"].open("w", encoding="utf-8") as file:
                file.writelines(as_json(by))
        else:
            for piece in as_json(by):
                self.stdout.write(piece, ending="")
