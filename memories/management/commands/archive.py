from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from memories import limits
from memories.capture import archive
from memories.management.base import ProfileCommand
from memories.models.actors import Actor


class Command(ProfileCommand):
    help = "Move old, distilled turns out of the database into a JSONL file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--days", type=int, default=90, help="keep newer turns than this; default: 90")
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: in the data folder")

    def act(self, by: Actor, **options: Any) -> None:
        if not 0 <= options["days"] <= limits.TTL_DAYS:
            raise CommandError(f"--days must be from 0 to {limits.TTL_DAYS}.")
        turns = archive.due(options["days"], by=by)
        if not turns.exists():
            self.stdout.write(f"No distilled turn is {options['days']} days old.")
            return
        name = f"turns-{by.profile.name}-{timezone.localtime():%Y%m%d-%H%M%S}.jsonl"
        path = options["output"] or settings.HOME / "archive" / name
        try:
            moved = archive.move(turns, path)
        except OSError as error:
            raise CommandError(f"Could not write {path}: {error.strerror}. No turn was lost.") from error
        self.stdout.write(f"Turns archived: {moved:,}.\n{path}")
