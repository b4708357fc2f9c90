from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from memories.actors import Actor
from memories.commands import ProfileCommand
from memoryhub.transfer import finding
from memoryhub.transfer.describing import describe
from memoryhub.transfer.importing import import_all


class Command(ProfileCommand):
    help = "Import from the old memory plugins, DSH's logs, an export, or a list."
    creates_profile = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", nargs="?", type=Path, help="a file or folder; default: search this computer")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen and change nothing")

    def act(self, by: Actor, **options: Any) -> None:
        sources = finding.at_path(options["path"])
        with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", disable=None, leave=False) as bar:
            report = import_all(
                sources, by=by, dry_run=options["dry_run"], progress=lambda share: bar.update(share - bar.n)
            )
        for line in describe(report):
            self.stdout.write(line)
        if report.errors:
            raise CommandError("; ".join(f"{path}: {cause}" for path, cause in report.errors.items()))
