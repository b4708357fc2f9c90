from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from memories.management.base import ProfileCommand
from memories.models import Kind, Priority
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.checkouts import repository_around
from memories.places.place import Place
from memories.prompt.reports import describe_save
from memories.store import actions
from memories.store.validation import GLOBAL_PREFIX, expiry_after


class Command(ProfileCommand):
    help = "Save a memory. Inside a repository, it is for that project."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text")
        kinds = [kind for kind in Kind.values if kind != Kind.EPHEMERAL]
        parser.add_argument(
            "--kind", choices=kinds, help="default: project in a repository or with --cwd, otherwise general"
        )
        parser.add_argument("--cwd", type=Path, metavar="FOLDER", help="the project; default: this folder")
        parser.add_argument("--title", default="")
        parser.add_argument("--tag", action="append", default=[], help="may be repeated")
        parser.add_argument("--cue", action="append", default=[], help="a request that it should come up for")
        repeated: dict[str, Any] = {"action": "append", "default": []}
        parser.add_argument("--path", metavar="GLOB", help="files that it should come up for", **repeated)
        parser.add_argument(
            "--command", metavar="WORDS", help="a command that it should come up for", **repeated
        )
        parser.add_argument(
            "--guard", action=BooleanOptionalAction, help="ask before such a write or command"
        )
        parser.add_argument("--priority", choices=Priority.values, default=Priority.MEDIUM)
        parser.add_argument("--ttl-days", type=float, metavar="DAYS", help="let it expire")

    def act(self, by: Actor, **options: Any) -> None:
        workspace, kind = None, Kind.GLOBAL if GLOBAL_PREFIX.match(options["text"]) else options["kind"]
        by_folder = not (kind or options["cwd"]) and repository_around(Path.cwd())
        if by_folder or options["cwd"] or kind == Kind.PROJECT:
            place = Place(cwd=str(Path(options["cwd"] or ".").resolve()))
            workspace = conversations.enter(conversations.find(place, by=by)).workspace
        saved = actions.remember(
            options["text"],
            by=by,
            kind=kind,
            workspace=workspace,
            title=options["title"],
            tags=options["tag"],
            cues=options["cue"],
            paths=options["path"],
            commands=options["command"],
            guard=options["guard"],
            priority=options["priority"],
            expires_at=expiry_after(options["ttl_days"]),
        )
        self.stdout.write(describe_save(saved))
        if by_folder:
            self.stdout.write("To save a memory for every project, add --kind general.")
