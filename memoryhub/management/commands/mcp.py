import uuid
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memories.management.base import ProfileCommand
from memories.places.place import Place, with_repository
from memoryhub import database, environment
from memoryhub.serving import client


class Command(ProfileCommand):
    help = "Serve the memory tools to another agent over MCP (standard input and output)."
    # A laptop that uses a team's hub needs no database of its own.
    uses_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--url", help="a hub on another computer; default: MEMORYHUB_URL")
        parser.add_argument("--token", help="a token for that hub; default: MEMORYHUB_TOKEN")
        parser.add_argument("--cwd", type=Path, default=".", metavar="FOLDER", help="default: this folder")
        parser.add_argument(
            "--provider",
            default="",
            metavar="NAME",
            help="the DSH provider that this agent's model runs on, whose past turns it may then search",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from memoryhub import mcp_server

        url = options["url"] or environment.read("MEMORYHUB_URL")
        token = options["token"] or environment.read("MEMORYHUB_TOKEN")
        if bool(url) != bool(token):
            raise CommandError("Give both --url and --token, or neither.")
        place = with_repository(Place(session=f"mcp-{uuid.uuid4()}", cwd=str(options["cwd"].resolve())))
        if url and token:
            mcp_server.serve(mcp_server.Hub(place, partial(client.request, url, token), options["provider"]))
        else:
            database.prepare()
            by = self.actor(options["profile"], options["user"])
            mcp_server.serve(mcp_server.LocalHub(place, by, options["provider"]))
