import sys


def can_ask() -> bool:
    # On Windows, a stdin that is NUL also claims to be a terminal.
    return sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str, flag: bool | None) -> bool:
    """The flag if it was given, or else the user's answer. With no terminal, no."""
    if flag is not None or not can_ask():
        return bool(flag)
    try:
        return input(f"{question} [Y/n] ").strip().lower() in ("", "y", "yes")
    except EOFError:
        return False
