"""Whether a path or a command matches a trigger, and an index that spares trying every one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from memories.text import effects, literals
from memories.text.effects import Run, is_option
from memories.text.error_lines import trouble_begins

# A subcommand stands among a command's first few arguments.
LEADING = 12
# A text that names more paths than this is not about a bare `index.ts` among them.
FEW_PATHS = 4
_WILDCARD = re.compile(r"[*?\[\\]")
_SHORT_OPTIONS = re.compile(r"-[a-zA-Z]{1,4}")
# The two that nearly every program spells both ways.
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r"}


class File(NamedTuple):
    # From the repository's root. A folder's ends in a slash.
    path: str
    any_case: bool


class Trigger(NamedTuple):
    text: str
    is_command: bool
    # Found in the memory's text, and so only a guess at what the memory is about.
    literal: bool = False

    def matches(self, touched: File | Run) -> bool:
        if isinstance(touched, Run):
            return self.is_command and _begins(touched, self.text)
        if self.is_command:
            return False
        glob, path = self.text, touched.path
        # Prose names a file from whichever folder it has in mind.
        glob = f"**/{glob}" if self.literal and not glob.startswith("/") else glob
        return (
            _spec(glob.lower()).match_file(path.lower()) if touched.any_case else _spec(glob).match_file(path)
        )

    def falls_to(self, file: File, *, removed: bool) -> bool:
        """Whether a shell's write to `file`, which may hold wildcards or be a folder, reaches the trigger."""
        if self.is_command:
            return False
        glob, path = (self.text.lower(), file.path.lower()) if file.any_case else (self.text, file.path)
        own, given = (text.strip("/").split("/") if text != "." else [] for text in (glob, path))
        reaches = len(given) == len(own) or (removed and len(given) < len(own))
        return reaches and all(map(fnmatchcase, own, given))

    @property
    def key(self) -> str:
        """Whatever matches it has this among its `keys_of`."""
        if self.is_command:
            program, arguments = _leading(self.text)
            first = next((word for word in arguments if not is_option(word)), "")
            return "$" if _WILDCARD.search(program) else f"${program} {_word_key(first)}"
        names = ["" if _WILDCARD.search(name) else name for name in self.text.lower().strip("/").split("/")]
        pairs = [f"{first}/{second}" for first, second in pairwise(names) if first and second]
        extension = posixpath.splitext(f"x{self.text.lower()}")[1]
        return (pairs or list(filter(None, names)) or ["" if _WILDCARD.search(extension) else extension])[-1]


def keys_of(touched: File | Run) -> set[str]:
    if isinstance(touched, Run):
        return {
            "$",
            *(f"${touched.program} {_word_key(word)}" for word in ("", *touched.arguments[:LEADING])),
        }
    names = touched.path.lower().strip("/").split("/")
    extensions = (posixpath.splitext(f"x{name}")[1] for name in names)
    return {"", *names, *map("/".join, pairwise(names)), *extensions}


class TriggerIndex:
    """Rows are only added. Whoever asks knows which are still in use."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[Trigger, list[int]]] = defaultdict(dict)

    def add(self, row: int, triggers: Iterable[Trigger]) -> None:
        for trigger in triggers:
            self._rows[trigger.key].setdefault(trigger, []).append(row)

    def matching(self, touched: Iterable[File | Run]) -> dict[Trigger, list[int]]:
        found: dict[Trigger, list[int]] = {}
        for each in touched:
            for key in keys_of(each):
                for trigger, rows in self._rows.get(key, {}).items():
                    if trigger not in found and trigger.matches(each):
                        found[trigger] = rows
        return found


def of(memory: Any) -> list[Trigger]:
    return [*given(memory.paths, memory.commands), *written_in(memory.text)]


def given(paths: Sequence[str], commands: Sequence[str]) -> list[Trigger]:
    return [*(Trigger(path, False) for path in paths), *(Trigger(command, True) for command in commands)]


def written_in(text: str) -> Iterator[Trigger]:
    if found := list(literals.find_commands(text)):
        # From there on a command is the one that failed, or the remedy. The error brings such a note.
        trouble = trouble_begins(text)
        commands = dict.fromkeys(each.value for each in found if each.start < trouble)
        yield from (Trigger(command, True, literal=True) for command in commands)
    paths = literals.paths_in(text)
    for path in paths:
        folder, _, name = path.rpartition("/")
        is_one_file = name and "*" not in path and ("." in name or not folder)
        # A folder or a glob covers so much that it counts only in a text that names nothing else.
        if len(paths) == 1 or (is_one_file and (folder or len(paths) <= FEW_PATHS)):
            yield Trigger(path, False, literal=True)


@lru_cache(maxsize=4096)
def _spec(glob: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([glob], backend="simple")


@lru_cache(maxsize=4096)
def _leading(words: str) -> Run:
    return effects.leading(words) or Run("", [])


def _begins(run: Run, words: str) -> bool:
    """The trigger's words lead, apart from options and their values. Its own options may stand anywhere."""
    program, wanted = _leading(words)
    if not _is_word(run.program, program):
        return False
    if not _options(wanted, whole=False) <= _options(run.arguments, whole=True):
        return False
    operands = [word for word in wanted if not is_option(word)]
    for before, word in pairwise(["", *run.arguments]):
        if not operands or is_option(word):
            continue
        if _is_word(word, operands[0]):
            del operands[0]
        elif not is_option(before) or "=" in before:
            return False
    return not operands


def _options(arguments: Sequence[str], *, whole: bool) -> set[str]:
    """`-rf` is `-r -f`. With `whole`, `--env=prod` also counts as `--env`."""
    found: set[str] = set()
    for word in filter(is_option, arguments):
        word = _SHORT_FORMS.get(word, word)
        if _SHORT_OPTIONS.fullmatch(word):
            found.update(word[1:].replace("R", "r"))
        else:
            found.update([word.lower(), word.lower().partition("=")[0]] if whole else [word.lower()])
    return found


def _is_word(word: str, wanted: str) -> bool:
    word, wanted = _plain(word), _plain(wanted)
    return word == wanted or ("*" in wanted and fnmatchcase(word, wanted))


def _word_key(word: str) -> str:
    return "" if "*" in word else _plain(word)


def _plain(word: str) -> str:
    return word.lower().replace("\\", "/").removeprefix("./").rstrip("/")
