from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memories import agent_access
from memories.management.base import ProfileCommand
from memories.models import Kind
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.text.normalizing import storable
from memoryhub.serving import client

MOST = 1000


class Command(ProfileCommand):
    help = "Find memories, best first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("query")
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")
        parser.add_argument("--cwd", type=Path, metavar="FOLDER", help="leave out other projects' memories")

    def act(self, by: Actor, **options: Any) -> None:
        query, limit = storable(options["query"]), options["limit"]
        if not 1 <= limit <= MOST:
            raise CommandError(f"--limit takes 1 to {MOST}.")
        if not by.profile.enabled:
            raise CommandError(f"Memory is switched off for the profile {by.profile.name}.")
        cwd = str((options["cwd"] or Path()).resolve())
        everywhere = by.profile.search_all_workspaces and not options["cwd"]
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
