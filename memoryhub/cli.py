"""`memoryhub X` and `python manage.py X`: Django's commands, with no set-up step and one-line failures."""

import codecs
import difflib
import io
import json
import logging
import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, get_commands, load_command_class
from django.db import DatabaseError

from memories.errors import Refusal
from memoryhub.serving.release import PACKAGES

FIRST = ("serve", "start", "stop", "restart", "status", "open", "connect", "disconnect")
# Those of Django's commands that read only the code. Ours say so with `uses_database = False`.
CODE_ONLY = ("check", "compilemessages", "diffsettings", "makemessages", "makemigrations", "sqlmigrate")
# These take "ask nothing" for a yes.
DESTRUCTIVE = ("flush", "remove_stale_contenttypes")

logger = logging.getLogger(__name__)


def main() -> None:
    _prepare_streams()
    try:
        set_up("commands")
        _run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has seen enough, as with `| head`. Python would complain again while flushing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if "--traceback" in sys.argv:
            raise
        print("Error:", *_explain(error).split(), file=sys.stderr)
        sys.exit(error.returncode if isinstance(error, CommandError) else 1)


def set_up(log: str | None, *, console: bool = False) -> None:
    """What each of our processes does first."""
    from memoryhub import logs

    os.umask(0o077)
    # Not setdefault: a developer's shell may name the settings of their own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    logs.configure(log, console=console)
    django.setup()


def our_commands() -> dict[str, BaseCommand]:
    apps = {name: app for name, app in get_commands().items() if app in PACKAGES}
    return {name: load_command_class(apps[name], name) for name in (*FIRST, *sorted(apps)) if name in apps}


def _run(arguments: list[str]) -> None:
    match arguments:
        case [] | ["help" | "--help" | "-h"]:
            print(_overview())
        case ["version" | "--version"]:
            print(version("memoryhub"))
        case ["help", name, *_]:
            _run_command(name, ["--help"])
        case [name, *rest]:
            _run_command(name, rest)


def _run_command(name: str, arguments: list[str]) -> None:
    from memoryhub import database, leftovers

    if name not in get_commands():
        guess = "".join(
            f"Did you mean {near}? " for near in difflib.get_close_matches(name, get_commands(), 1)
        )
        raise CommandError(f"There is no command {name}. {guess}`memoryhub --help` lists them.", returncode=2)
    command = load_command_class(get_commands()[name], name)
    try:
        options = vars(command.create_parser("memoryhub", name).parse_args(arguments))
    except CommandError as error:
        problem = str(error).removeprefix("Error: ")
        raise CommandError(f"{problem}. See `memoryhub {name} --help`.", returncode=2) from error
    leftovers.clear()
    if getattr(command, "uses_database", name not in CODE_ONLY):
        database.prepare()
    if options.get("interactive") and not sys.stdin.isatty():
        if name in DESTRUCTIVE:
            raise CommandError(f"{name} deletes data. With no terminal to ask in, add --noinput.")
        options["interactive"] = False
    command.execute(*options.pop("args", ()), **options)


def _overview() -> str:
    ours = our_commands()
    others = sorted(name for name in get_commands() if name not in ours)
    lines = [f"  {name:<11} {command.help}" for name, command in ours.items()]
    return "\n".join(
        [
            "Usage: memoryhub COMMAND [options]\n",
            *lines,
            "\n`memoryhub COMMAND --help` describes one.",
            f"Django's own commands work too: {', '.join(others)}.",
        ]
    )


def _explain(error: Exception) -> str:
    match error:
        case Refusal():
            return error.describe()
        case CommandError() | ImproperlyConfigured() | OSError():
            return str(error)
        case EOFError():
            return "The input ended before the question was answered."
        case DatabaseError():
            from memoryhub import database

            return database.explain(error)
    if not logging.root.handlers:
        return f"{type(error).__name__}: {error}"
    logger.error("A command failed", exc_info=error)
    return f"{type(error).__name__}: {error}. logs/commands.log in the data folder has the details."


def _prepare_streams() -> None:
    # What a GBK pipe cannot hold is written as JSON would escape it, so that JSON output stays valid.
    codecs.register_error("json_escape", _json_escape)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            # pythonw.exe has no streams.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="json_escape")


def _json_escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end
