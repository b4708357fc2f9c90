from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memories import files, limits
from memories.management.base import ProfileCommand
from memories.models import PersonaFile
from memories.models.actors import Actor
from memories.store import persona
from memories.text.sizes import byte_size, estimate_tokens

# The file may be in a wider encoding than the UTF-8 that the limit is counted in.
FILE_BYTES = limits.PERSONA_FILE_BYTES * 4


class Command(ProfileCommand):
    help = "Print a persona file, or set it from a text file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name", nargs="?", choices=PersonaFile.Name.values, default=PersonaFile.Name.NOTE)
        parser.add_argument("--set", type=Path, metavar="FILE", help="replace it with this file's text")

    def act(self, by: Actor, **options: Any) -> None:
        if options["set"]:
            file = persona.save(options["name"], files.read_text(options["set"], FILE_BYTES), by=by)
            size = f"{byte_size(file.text):,} bytes, about {estimate_tokens(file.text):,} tokens"
            self.stdout.write(f"Saved {file.name} in profile {by.profile.name}: {size}.")
        elif text := by.profile.persona_files.get(name=options["name"]).text:
            self.stdout.write(text)
