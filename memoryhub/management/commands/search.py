from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memories import agent_access
from memories.management.base import ProfileCommand
from memories.management.printing import inert
from memories.models import Kind
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.text.normalizing import storable
from memoryhub.serving import client

MOST = 1000


class Command(ProfileCommand):
    help = "Find memories, or past conversations and commits, best first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("query", nargs="?", default="", help="without it, the newest are listed")
        parser.add_argument("--where", choices=["memories", "past"], help="default: memories")
        parser.add_argument(
            "--since", default="", metavar="DATE", help='past work from then on: 2026-03-09, "last week"'
        )
        parser.add_argument(
            "--until", default="", metavar="DATE", help="past work up to the end of that time"
        )
        parser.add_argument("--open", default="", metavar="ID", help="show more of a result from past work")
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")
        parser.add_argument("--cwd", type=Path, metavar="FOLDER", help="search only this folder's project")

    def act(self, by: Actor, **options: Any) -> None:
        query, limit = storable(options["query"]), options["limit"]
        if not 1 <= limit <= MOST:
            raise CommandError(f"--limit takes 1 to {MOST}.")
        if not by.profile.enabled:
            raise CommandError(f"Memory is switched off for the profile {by.profile.name}.")
        cwd = str((options["cwd"] or Path()).resolve())
        everywhere = by.profile.search_all_workspaces and not options["cwd"]
        past = [storable(options[name]) for name in ("since", "until", "open")]
        if options["where"] == "past" or any(past):
            if options["where"] == "memories":
                raise CommandError("--since, --until and --open go with --where past.")
            # It loads numpy, which would slow every command.
            from memoryhub import past_search

            asked = past_search.Asked(query, past[0], past[1], past[2], limit)
            self.stdout.write(inert(past_search.for_command(asked, cwd, anywhere=everywhere, by=by)))
            return
        scope = "all" if everywhere else "workspace"
        if answer := client.call("GET", "/memories", by=by, q=query, limit=limit, cwd=cwd, scope=scope):
            rows = [(row["number"], row["kind"], row["workspace"], row["text"]) for row in answer["memories"]]
        else:
            context = conversations.find(Place(cwd=cwd), by=by)
            hits = agent_access.find(query, context, limit=limit, all_workspaces=everywhere)
            rows = [(hit.number, hit.memory.kind, hit.memory.workspace, hit.memory.text) for hit in hits]
        for number, kind, workspace, text in rows:
            label = f"{kind} {workspace}" if kind == Kind.PROJECT else kind
            self.stdout.write(f"#{number} ({label}) " + "\n  ".join(text.splitlines()))
        if not rows:
            self.stdout.write("No memory matches.")
