"""What a command line would do, as far as its words tell: the programs it runs and the files it touches."""

import ntpath
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from memories import limits
from memories.text import shell

# A program that runs another is followed this far.
DEEPEST = 8


class Runner(NamedTuple):
    """A program whose arguments are another command."""

    # Its options that take a value, and how many operands come before the command.
    valued: str = ""
    operands: int = 0


_UV = Runner("-p --python --with --project --directory --package --extra --group --env-file --from")
_CONTAINER = Runner("-e --env -u --user -w --workdir -v --volume -p --name --network --env-file", 1)
_RUNNERS = {
    **dict.fromkeys(["if", "then", "elif", "else", "while", "until", "do", "!", "time"], Runner()),
    **dict.fromkeys(["exec", "command", "builtin", "nohup", "setsid", "call", "cross-env"], Runner()),
    **dict.fromkeys(["poetry run", "pipenv run", "pdm run", "pnpm exec", "bundle exec"], Runner()),
    **dict.fromkeys(["sudo", "doas"], Runner("-u -g -h -p -C -D --user --group")),
    **dict.fromkeys(["npx", "bunx"], Runner("-p --package")),
    **dict.fromkeys(["uv run", "uvx"], _UV),
    **dict.fromkeys(["docker exec", "docker run", "compose exec", "compose run"], _CONTAINER),
    "docker compose": Runner("-f --file -p --project-name --profile --env-file"),
    "conda run": Runner("-n --name -p --prefix"),
    "env": Runner("-u -C"),
    "nice": Runner("-n"),
    "stdbuf": Runner("-i -o -e"),
    "timeout": Runner("-s -k", 1),
    "watch": Runner("-n"),
    "wsl": Runner("-d -u --distribution --user --cd"),
    "xargs": Runner("-I -n -P -L -d -a"),
    "ssh": Runner("-p -i -o -l -J -F", 1),
}
_POSIX_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_WINDOWS_SHELLS = {"pwsh", "powershell", "cmd"}
_SHELLS = _POSIX_SHELLS | _WINDOWS_SHELLS
# Their first operand is a script, which counts as a program.
_INTERPRETERS = _SHELLS | {"source", ".", "python", "node", "tsx", "ruby", "perl", "php"}
_INTERPRETER_VALUED = "-o -euo -eo -X -W -r --require --import -executionpolicy -ep -workingdirectory"
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]{0,4}c|-command|/[ck]")

_PRINTS = {"echo", "printf", "write-host", "write-output"}
_CHANGES_FOLDER = {"cd", "pushd", "chdir", "set-location", "sl", "push-location"}
# Their first operand is a pattern or a program, not a file.
_FILTERS = {"grep", "egrep", "rg", "ag", "sed", "awk", "perl", "jq", "findstr", "select-string", "git grep"}
_READS = {"cat", "head", "tail", "less", "ls", "dir", "wc", "find", "get-content", "gc", "get-childitem"}
# These take a folder's contents with it.
_REMOVES = {"rm", "rmdir", "unlink", "del", "erase", "rd", "ri", "remove-item", "git rm"}
_MOVES = {"mv", "move", "mi", "move-item", "ren", "rename-item", "git mv"}
_COPIES = {"cp", "copy", "cpi", "copy-item", "install", "ln", "rsync", "scp"}
_WRITES_ALL = {"touch", "truncate", "tee", "shred", "chmod", "chown", "clear-content", "git restore"}
_WRITES_FIRST = {"set-content", "add-content", "ac", "out-file", "new-item", "ni", "tee-object"}
_TAKES_FILES = _FILTERS | _READS | _REMOVES | _MOVES | _COPIES | _WRITES_ALL | _WRITES_FIRST
_WRITES_AFTER = {"curl": "-o --output", "wget": "-O", "sort": "-o", "invoke-webrequest": "-outfile"}
_NOT_FILES = "-m -am --message --title --body --grep -value -encoding -itemtype -pattern -filter -exclude"

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_PYTHON = re.compile(r"py|python[\d.]*")
_IN_PLACE = re.compile(r"-[a-zA-Z0]{0,3}i|--in-place")
_HERE = re.compile(r"^(?:\$PWD|\$\{PWD\})(?=/|$)", re.IGNORECASE)
_ABSOLUTE = re.compile(r"[/~$]|[A-Za-z]:")


class Run(NamedTuple):
    """One program and its arguments."""

    program: str
    arguments: Sequence[str]


@dataclass
class Effects:
    """Paths are absolute, or relative to the folder that the line starts in. They may hold wildcards."""

    runs: list[Run] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def of(line: str, *, powershell: bool = False) -> Effects:
    effects = Effects()
    _read_line(effects, line, "", powershell, DEEPEST)
    return effects


def leading(words: str) -> Run | None:
    """The command that a trigger such as `git push` stands for. `sh x.sh` and `./x.sh` are the same."""
    found = next(shell.commands(words), None)
    if not (given := _without_assignments(found.words) if found else []):
        return None
    run = _run_of(given)
    return _run_of(script) if (script := _script_of(run)) else run


def is_option(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def _read_line(effects: Effects, line: str, folder: str, powershell: bool, depth: int) -> None:
    for command in shell.commands(line, folder=folder, powershell=powershell):
        effects.named += _from(command.shell.folder, command.read)
        effects.written += _from(command.shell.folder, command.written)
        _read_words(effects, command.words, command, powershell, depth)


def _read_words(
    effects: Effects, words: Sequence[str], command: shell.Command, powershell: bool, depth: int
) -> None:
    if not depth or not (words := _without_assignments(words)):
        return
    run, folder = _run_of(words), command.shell.folder
    effects.runs.append(run)
    if _looks_like_file(words[0]):
        effects.named += _from(folder, words[:1])
    if lines := _lines_of(run, command):
        inner = run.program in _WINDOWS_SHELLS or (powershell and run.program not in _POSIX_SHELLS)
        for line in lines:
            _read_line(effects, line, folder, inner, depth - 1)
    elif wrapped := _script_of(run) or _wrapped_by(run):
        _read_words(effects, wrapped, command, powershell, depth - 1)
    elif run.program in _CHANGES_FOLDER:
        command.shell.folder = "".join(_from(folder, _operands(run.arguments)[-1:])) or "~"
    elif run.program in ("popd", "pop-location"):
        command.shell.folder = ""
    elif run.program not in _PRINTS:
        _note_files(effects, run, folder)


def _run_of(words: Sequence[str]) -> Run:
    name = words[0].replace("\\", "/").rpartition("/")[2].lower()
    name = name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name
    if name == "docker-compose":
        return Run("docker", ["compose", *words[1:]])
    return Run("python" if _PYTHON.fullmatch(name) else name, words[1:])


def _without_assignments(words: Sequence[str]) -> Sequence[str]:
    if len(words) > 1 and words[0].startswith("$") and words[1] in ("=", "+="):
        return words[2:]
    return words[next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words)) :]


def _lines_of(run: Run, command: shell.Command) -> list[str]:
    """What it hands to a shell as text."""
    program, arguments = run
    if program in ("eval", "iex", "invoke-expression"):
        return [" ".join(arguments)]
    if program == "ssh":
        return [" ".join(_wrapped_by(run)), *command.fed]
    if program == "start-process":
        return [" ".join(word for word in arguments if not word[1:].istitle() and word != "-NoNewWindow")]
    if program not in _SHELLS:
        return []
    script = _after_options(arguments, _INTERPRETER_VALUED)
    for at, word in enumerate(arguments if program == "cmd" else arguments[: len(arguments) - len(script)]):
        if _SCRIPT_FOLLOWS.fullmatch(word.lower()):
            return list(script[:1]) if program in _POSIX_SHELLS else [" ".join(arguments[at + 1 :])]
    if script:
        return []
    lines, files = list(command.fed), list(command.read)
    if (source := command.piped_from) and source.words:
        program, arguments = _run_of(source.words)
        lines += [" ".join(arguments)] if program in _PRINTS else source.fed
        files += _operands(arguments) if program in _READS else []
    return lines + [f"'{file}'" for file in files]


def _script_of(run: Run) -> Sequence[str]:
    """The script or module that an interpreter is given, with its arguments."""
    if run.program not in _INTERPRETERS:
        return []
    script = _after_options(run.arguments, _INTERPRETER_VALUED)
    options = run.arguments[: len(run.arguments) - len(script)]
    # The code is in the line itself, or is only checked.
    inline = run.program not in _POSIX_SHELLS and any(re.fullmatch(r"-[a-z]{0,2}[ce]", o) for o in options)
    return [] if inline or "-n" in options or "--check" in options else script


def _wrapped_by(run: Run) -> Sequence[str]:
    program, arguments = run
    if program == "find":
        return next((arguments[at + 1 :] for at, word in enumerate(arguments) if word == "-exec"), [])
    if program == "command" and {"-v", "-V"} & set(arguments[:1]):
        return []
    if arguments and f"{program} {arguments[0]}" in _RUNNERS:
        program, arguments = f"{program} {arguments[0]}", arguments[1:]
    if (runner := _RUNNERS.get(program)) is None:
        return []
    rest = _after_options(arguments, runner.valued)[runner.operands :]
    return ["compose", *rest] if program == "docker compose" else rest


def _note_files(effects: Effects, run: Run, folder: str) -> None:
    program, arguments = run
    if program == "git" and (rest := _after_options(arguments, "-C -c")):
        folder = "".join(_from(folder, _values(arguments[: -len(rest)], "-C")[-1:])) or folder
        program, arguments = f"git {rest[0]}", rest[1:]
    operands = _operands(arguments)
    if program in _FILTERS and not any(word.lower() == "-pattern" for word in arguments):
        operands = operands[1:]
    files = operands if program in _TAKES_FILES else list(filter(_looks_like_file, operands))
    written = _values(arguments, _WRITES_AFTER.get(program, ""))
    removed: list[str] = []
    if program in _REMOVES and "--cached" not in arguments:
        removed = files
    elif program in _MOVES | _COPIES and len(files) > 1:
        target = [*_values(arguments, "-t -destination"), files[-1]][0][: limits.PATH_BYTES]
        sources = [file for file in files if file != target]
        written = [target, *(f"{target}/{ntpath.basename(file)}" for file in sources)]
        removed = sources if program in _MOVES else []
    elif program in _WRITES_FIRST:
        written = _values(arguments, "-path -literalpath -filepath") or files[:1]
    elif program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments)):
        written = files
    elif program in _WRITES_ALL or (program == "git checkout" and "--" in arguments):
        written = [] if "--staged" in arguments else files
    elif program == "find" and "-delete" in arguments:
        written = [f"{top}/{name}" for top in files[:1] for name in _values(arguments, "-name")[:1] or ["*"]]
    elif program == "dd":
        written = [word[3:] for word in arguments if word.startswith("of=")]
    effects.named += _from(folder, files)
    effects.written += _from(folder, written + removed)
    effects.removed += _from(folder, removed)


def _is_among(word: str, options: str) -> bool:
    """PowerShell's options, which are listed in lower case, may be written in any."""
    return is_option(word) and (word if len(word) == 2 else word.lower()) in options.split()


def _after_options(arguments: Sequence[str], valued: str) -> Sequence[str]:
    at = 0
    while at < len(arguments) and is_option(arguments[at]):
        at += 2 if _is_among(arguments[at], valued) else 1
    return arguments[at:]


def _values(arguments: Sequence[str], options: str) -> list[str]:
    return [value for word, value in pairwise(arguments) if _is_among(word, options)]


def _operands(arguments: Sequence[str]) -> list[str]:
    pairs = pairwise(["", *arguments])
    return [word for before, word in pairs if word and not (is_option(word) or _is_among(before, _NOT_FILES))]


def _looks_like_file(word: str) -> bool:
    return any(mark in word for mark in "./\\") and "://" not in word and "\n" not in word


def _from(folder: str, paths: Sequence[str]) -> list[str]:
    # A test's id, as in `tests/test_a.py::test_b`, names its file.
    plain = (_HERE.sub(".", path.replace("\\", "/").partition("::")[0]) for path in paths)
    whole = (path if _ABSOLUTE.match(path) else posixpath.join(folder, path) for path in plain if path)
    return list(dict.fromkeys(path for path in whole if len(path) <= limits.PATH_BYTES))
