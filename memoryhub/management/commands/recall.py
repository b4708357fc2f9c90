from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memories.management.base import ProfileCommand
from memories.models.actors import Actor
from memories.places import conversations
from memories.places.place import Place
from memories.recall import preview
from memories.recall.tool_call import ToolCall
from memories.text.normalizing import storable
from memoryhub.serving import client


class Command(ProfileCommand):
    help = "Show what a message or a tool call would recall. Changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("message", nargs="?")
        add("--path", action="append", default=[], help="a file that the tool call touches")
        add("--writes", action="store_true", help="the call changes those files")
        add("--command", default="", help="the command that the call runs")
        add("--output", metavar="TEXT", help="the call's result")
        add("--failed", action="store_true", help="the call failed")
        add("--cwd", type=Path, default=".", metavar="FOLDER", help="default: this folder")
        add("--provider", help="whose turns may be quoted; default: that of your latest turn")
        add("--explain", action="store_true", help="say why, near misses included")
        add(
            "--about", type=int, action="append", default=[], metavar="NUMBER", help="explain this memory too"
        )

    def act(self, by: Actor, **options: Any) -> None:
        message, output = (text and storable(text) for text in (options["message"], options["output"]))
        cwd, about = str(Path(options["cwd"]).resolve()), options["about"]
        paths = list(map(storable, options["path"]))
        call = ToolCall(
            paths, paths if options["writes"] else [], storable(options["command"]), output, options["failed"]
        )
        provider = preview.providers(by)[0] if options["provider"] is None else storable(options["provider"])
        asked: dict[str, Any] = {"about": about, "provider": provider}
        answer = client.call("POST", "/preview", by=by, message=message, cwd=cwd, **asked, **asdict(call))
        if answer is None:
            answer = preview.explained(message, call, conversations.find(Place(cwd=cwd), by=by), **asked)
        lines = [answer["text"]] if answer["text"] else []
        if answer["in_section"]:
            lines += ["In the system prompt already:", *answer["in_section"]]
        self.stdout.write("\n".join(lines) or "Nothing would be recalled.")
        if options["explain"] or about:
            self.stdout.write("\n".join(["", *answer["explanation"]]))
