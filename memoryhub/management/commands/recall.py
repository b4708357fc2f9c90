from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memories.management.base import ProfileCommand
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.recall import for_message
from memories.text.normalizing import storable
from memoryhub.serving import client


class Command(ProfileCommand):
    help = "Show what a message would recall. Changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("message")
        parser.add_argument("--cwd", type=Path, default=".", metavar="FOLDER", help="default: this folder")
        parser.add_argument("--explain", action="store_true", help="say why, near misses included")
        parser.add_argument(
            "--about", type=int, action="append", default=[], metavar="NUMBER", help="explain this memory too"
        )

    def act(self, by: Actor, **options: Any) -> None:
        message, about = storable(options["message"]), options["about"]
        cwd = str(Path(options["cwd"]).resolve())
        answer = client.call("POST", "/preview", by=by, message=message, cwd=cwd, about=about)
        if answer is None:
            answer = for_message.explained(message, conversations.find(Place(cwd=cwd), by=by), about=about)
        self.stdout.write(answer["text"] or "Nothing would be recalled.")
        if options["explain"] or about:
            self.stdout.write("\n".join(["", *answer["explanation"]]))
