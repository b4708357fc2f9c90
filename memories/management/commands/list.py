from argparse import ArgumentParser
from typing import Any

from memories.management import printing
from memories.management.base import MemoryCommand, number
from memories.models import Kind, Memory, State
from memories.models.actors import Actor
from memories.models.memory import IN_USE
from memories.places import workspaces
from memories.text.normalizing import storable


class Command(MemoryCommand):
    help = "List memories, newest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--kind", choices=Kind.values)
        parser.add_argument("--state", choices=[*State.values, "any"], help="default: active and done")
        parser.add_argument("--workspace", metavar="NAME", help="only that project's")
        parser.add_argument("--limit", type=number, default=50, metavar="N", help="default: 50; 0 lists all")

    def act(self, by: Actor, **options: Any) -> None:
        rows = Memory.objects.of(by).select_related("workspace", "target").order_by("-number")
        if options["state"] != "any":
            rows = rows.filter(state__in=[options["state"]] if options["state"] else IN_USE)
        if options["kind"]:
            rows = rows.filter(kind=options["kind"])
        if options["workspace"]:
            rows = rows.filter(workspace=workspaces.named(storable(options["workspace"]), by=by))
        found, total = list(rows[: options["limit"] or None]), rows.count()
        if options["json"]:
            self.stdout.write(printing.as_json({"memories": found, "total": total}))
            return
        self.stdout.write(printing.table(found) or "No memory matches.")
        if total > len(found):
            self.stdout.write(f"{total - len(found)} more. --limit 0 lists all.")
