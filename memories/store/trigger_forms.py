"""The one stored form of a path or a command, however it was typed."""

import re

from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.text.normalizing import has_words

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_OUTSIDE = re.compile(r"[A-Za-z]:/|//|~/|[A-Za-z]+://")
_CLASS = re.compile(r"\[([^\[\]/]+)\]")
_RANGE = re.compile(r"(.)-(.)")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


def globs(typed: str) -> list[str]:
    """Several for `*.{ts,tsx}`, since .gitignore has no braces."""
    waiting, done = [typed.strip("`").replace("\\", "/")], list[str]()
    while waiting and len(done) <= limits.TRIGGERS:
        glob = waiting.pop()
        if choice := _CHOICE.search(glob):
            start, end = glob[: choice.start()], glob[choice.end() :]
            waiting += [start + option.strip() + end for option in reversed(choice[1].split(","))]
        else:
            done.append(_glob(glob, typed))
    return done


def command(typed: str) -> str:
    program, space, rest = typed.strip("`").removeprefix("$ ").strip().partition(" ")
    if not has_words(program + rest):
        raise Invalid(_("“%(typed)s” is not a command.") % {"typed": typed}, field="commands")
    if set(_QUOTED.sub("", program + rest)) & set("&|;"):
        message = _("“%(typed)s” is more than one command. Give the leading words of each by themselves.")
        raise Invalid(message % {"typed": typed}, field="commands")
    return program.replace("\\", "/").removeprefix("./") + space + rest


def _glob(glob: str, typed: str) -> str:
    names = [name for name in glob.split("/") if name not in ("", ".")]
    reversed_range = any(low > high for inner in _CLASS.findall(glob) for low, high in _RANGE.findall(inner))
    if _OUTSIDE.match(glob) or ".." in names:
        message = _("“%(typed)s” does not start at the repository's root. Write it like src/db/*.sql.")
    elif glob.startswith("!"):
        message = _("“%(typed)s” leaves files out. List only the files that the memory is about.")
    elif not names:
        message = _("“%(typed)s” names no file. Write ** for all files.")
    elif reversed_range or glob.count("[") != glob.count("]") or "[]" in glob:
        message = _("“%(typed)s” has square brackets that are not a set of characters such as [a-z].")
    elif len(re.findall(r"\*+", glob)) > limits.WILDCARDS:
        message = _("“%(typed)s” has more than %(limit)d wildcards.")
    else:
        # A single name matches at any depth, unless it was tied to the root. A leading # makes a comment.
        rooted = glob.startswith("/") or (glob.startswith("./") and len(names) == 1)
        path = "/" * rooted + "/".join(names) + "/" * glob.endswith("/")
        return f"[#]{path[1:]}" if path.startswith("#") else path
    raise Invalid(message % {"typed": typed, "limit": limits.WILDCARDS}, field="paths")
