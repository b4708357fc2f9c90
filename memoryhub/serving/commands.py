"""What the commands that manage the hub have in common."""

import os
import sys
import threading
import webbrowser
from argparse import ArgumentParser, ArgumentTypeError

from django.core.management import BaseCommand

from memoryhub.serving import running


class HubCommand(BaseCommand):
    requires_system_checks: list[str] = []
    # These must work when the database does not, or prepare it at a moment of their own.
    uses_database = False


def add_address(parser: ArgumentParser, *, or_last: bool) -> None:
    host, port = (None, None) if or_last else (running.DEFAULT_HOST, running.DEFAULT_PORT)
    default = "default: as last time, or" if or_last else "default:"
    parser.add_argument("--host", default=host, help=f"where to listen; {default} {running.DEFAULT_HOST}")
    parser.add_argument(
        "--port", type=_port, default=port, help=f"0 picks a free one; {default} {running.DEFAULT_PORT}"
    )


def open_browser(link: str) -> threading.Thread:
    """On a thread, because some browsers return only when they close."""
    thread = threading.Thread(target=_browse, args=(link,), daemon=True)
    thread.start()
    return thread


def _browse(link: str) -> None:
    # Without a desktop, a text browser would take over the terminal and use up the link.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(link)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)
