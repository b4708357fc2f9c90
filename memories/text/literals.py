"""The paths and commands that a text spells out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memories.text.small_words import STOP_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Without a folder, only the ending tells `config.yaml` from `config.debug`.
_ENDINGS = _words("""
    astro bash bat bazel c cc cfg cjs cmake cmd conf cpp cs csproj css csv cts dart db env ex exs go gql
    gradle graphql h hcl hpp html ini ipynb java jl js json json5 jsonc jsonl jsx kt kts less lock lockb log
    lua md mdc mdx mjs mk mod mts nix pem php pl plist po pot prisma properties proto ps1 psm1 py pyi rb rs
    rst sass scala scss sh sln snap sql sqlite sqlite3 sum svelte svg swift tf tfstate tfvars toml ts tsv
    tsx txt vue wxml wxss xlsx xml yaml yml zig zsh
""")
_PLAIN_FILES = _words("""
    CODEOWNERS Dockerfile Gemfile Jenkinsfile Justfile Makefile Pipfile Procfile
""")
_SHELL_SCRIPTS = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd")
_SCRIPTS = (*_SHELL_SCRIPTS, ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".exe")
# Any other program is known only in backticks, with arguments or after "run".
_PROGRAMS = _words("""
    alembic ansible apt apt-get aws az bash bazel brew bun bunx cargo chmod chown cmake composer conda curl
    deno docker docker-compose dotnet eslint flutter gcloud gh git gradle gradlew helm jest killall kubectl
    mvn mypy mysql npm npx pip pip3 pipx pkill pnpm podman poetry powershell prettier prisma psql pulumi
    pwsh pytest python python3 redis-cli rm rsync ruff scp ssh sudo svn systemctl terraform tox tsc uv uvx
    vitest wget yarn
""")
_LONGEST = 300

_CODE = re.compile(
    r"^[ \t]*+```(?P<language>\w*+)[ \t]*+\n(?P<block>[^`]*+)```|`(?P<span>[^`\n]++)`", re.MULTILINE
)
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "ps1", "cmd", "bat")
_WORD = re.compile(r"[A-Za-z0-9_.*/\\@~$%:=+<>{}\[\]-]++")
_NAME = re.compile(r"[\w.*+@\[\]-]++")
_HOST = re.compile(r"(?:[\w-]++\.)+(?:com|org|net|io|dev|cn|ai)")
_PRODUCT = re.compile(r"[A-Z][A-Za-z0-9]*+\.js")
_LINE_NUMBER = re.compile(r"(?::\d++){1,2}$")
_PROGRAM = re.compile(r"[a-z][a-z0-9_-]*+|[A-Z][a-z]++-[A-Z][A-Za-z]++")
_SOURCE_CODE = re.compile(r"\w\(|\s(?:=+|=>|->|\{)\s")
_NEXT_COMMAND = re.compile(r"&&|\|\|?|;")
_PLACEHOLDER = re.compile(r"""[<>\[{$#"'…]|\.\.\.(?<!/\.\.\.)|[^\x00-\x7f]""")
_SETTING = re.compile(r"[A-Z_][A-Z0-9_]*+=\S*+")
_AFTER_RUN = re.compile(r"(?:\b(?:run|running|execute)|运行|執行|执行|運行|跑)\s?$", re.IGNORECASE)
_AFTER_USE = re.compile(r"(?:\b(?:use|using)|用)\s?$", re.IGNORECASE)
_ARGUMENT = re.compile(rf" ({_WORD.pattern})")
_PROSE = STOP_WORDS | {"without", "unless", "instead", "against", "first", "anymore", "ever", "since", "via"}


class Literal(NamedTuple):
    value: str
    # Where it stands in the text, with its backticks.
    start: int
    end: int
    # False for a command that is one of several, or was cut off at a placeholder.
    whole: bool = True


def paths_in(text: str) -> list[str]:
    """Relative paths, file names and globs, with forward slashes. `origin/main` looks like one too."""
    return list(dict.fromkeys(found.value for found in find_paths(text)))


def commands_in(text: str) -> list[str]:
    """Each as it is written, up to its first placeholder or quoted argument."""
    return list(dict.fromkeys(found.value for found in find_commands(text)))


def find_paths(text: str) -> Iterator[Literal]:
    for start, end, code in _stretches(text):
        if code and code["span"] and " " not in code["span"]:
            if path := _path(code["span"], quoted=True):
                yield Literal(path, start, end)
            continue
        for word in _WORD.finditer(text, start, end):
            written = word[0].rstrip(".:")
            if not text.startswith("(", word.end()) and (path := _path(written, quoted=False)):
                yield Literal(path, word.start(), word.start() + len(written))


def find_commands(text: str) -> Iterator[Literal]:
    for start, end, code in _stretches(text):
        if code is None:
            yield from _in_prose(text, start, end)
        elif code["span"]:
            for value, whole in _in_code(code["span"], is_run=_follows(_AFTER_RUN, text, start)):
                yield Literal(value, start, end, whole)
        elif code["language"].lower() in _SHELLS:
            for line in code["block"].splitlines():
                yield from (
                    Literal(value, start, end, False) for value, _whole in _in_code(line, is_run=False)
                )


def is_program(word: str) -> bool:
    """Whether it can be nothing else, whatever stands around it."""
    return word in _PROGRAMS or word.endswith(_SHELL_SCRIPTS)


def _stretches(text: str) -> Iterator[tuple[int, int, re.Match[str] | None]]:
    """Prose and code in turn."""
    at = 0
    for code in _CODE.finditer(text):
        yield at, code.start(), None
        yield code.start(), code.end(), code
        at = code.end()
    yield at, len(text), None


def _path(written: str, *, quoted: bool) -> str:
    if len(written) > _LONGEST or not (
        "." in written or "/" in written or "\\" in written or written in _PLAIN_FILES
    ):
        return ""
    if not quoted and written.startswith("**") and not written.startswith("**/"):
        written = written.strip("*.:")
    path = _LINE_NUMBER.sub("", written).replace("\\", "/").removeprefix("./")
    names = path.removesuffix("/").split("/")
    if not all(_NAME.fullmatch(name) and name.strip(".") for name in names) or path.startswith(("@", "-")):
        return ""
    if _HOST.fullmatch(names[0]) or not any(map(str.isalpha, path)) or path.count("[") != path.count("]"):
        return ""
    stem, dot, ending = names[-1].rpartition(".")
    is_hidden = names[0].startswith(".") and names[0][1:].islower()
    is_file = names[-1] in _PLAIN_FILES or bool(stem and ending in _ENDINGS)
    if "/" not in path:
        # A bare `.ts` is a kind of file.
        is_path = is_file or (is_hidden and (ending == "env" or ending not in _ENDINGS))
    else:
        is_path = (
            quoted
            or is_file
            or is_hidden
            or path.endswith(("/", "/*", "/**"))
            or bool(dot and ending.isalpha())
        )
    return path if is_path and (quoted or not all(map(_PRODUCT.fullmatch, names))) else ""


def _in_code(line: str, *, is_run: bool) -> Iterator[tuple[str, bool]]:
    if len(line) > _LONGEST or _SOURCE_CODE.search(line):
        return
    parts = _NEXT_COMMAND.split(line.strip().removeprefix("$ "))
    for part in parts:
        words = part.split()
        while words and _SETTING.fullmatch(words[0]):
            del words[0]
        count = next((place for place, word in enumerate(words) if _PLACEHOLDER.search(word)), len(words))
        if not count or words[0] == "cd":
            continue
        program = _program(words[0])
        could_run = _PROGRAM.fullmatch(program) or _is_script(words[0])
        if could_run and (is_program(program) or is_run or count > 1):
            yield " ".join([program, *words[1:count]]), len(parts) == 1 and count == len(words)


def _in_prose(text: str, start: int, end: int) -> Iterator[Literal]:
    taken = start
    for word in _WORD.finditer(text, start, end):
        written = word[0].rstrip(".:")
        if word.start() < taken or len(written) > _LONGEST:
            continue
        program = _program(written)
        if not (program in _PROGRAMS or program in ("make", "go") or _is_script(written)):
            continue
        is_run = _follows(_AFTER_RUN, text, word.start())
        if not (is_run or is_program(program)):
            continue
        words, taken = [program], word.start() + len(written)
        while len(words) < 8 and (following := _ARGUMENT.match(text, taken, end)):
            argument = following[1].rstrip(".:")
            if not _is_argument(argument, words):
                break
            words.append(argument)
            taken = following.start(1) + len(argument)
        if is_run or len(words) > 1 or program not in _PROGRAMS or _follows(_AFTER_USE, text, word.start()):
            yield Literal(" ".join(words), word.start(), taken)


def _is_argument(word: str, earlier: list[str]) -> bool:
    """Without backticks, a command ends where the words could be the sentence's own."""
    if not word.strip("-") or _PLACEHOLDER.search(word):
        return False
    if not word.isalpha():
        return not word[0].isdigit()
    takes_word = earlier[-1] in ("run", "compose", "manage.py", "-m", "system") or (
        len(earlier) == 1 and "." not in earlier[0]
    )
    is_prose = word in _PROSE or (word.endswith("ly") and word != "apply")
    return takes_word and word.islower() and (word in ("run", "up", "down", "add") or not is_prose)


def _is_script(written: str) -> bool:
    is_named = written.endswith(_SCRIPTS) or written.startswith(("./", ".\\"))
    return (
        is_named
        and "*" not in written
        and bool(_path(written, quoted=True) or _PROGRAM.fullmatch(written[2:]))
    )


def _program(written: str) -> str:
    return written.replace("\\", "/").removeprefix("./")


def _follows(verb: re.Pattern[str], text: str, at: int) -> bool:
    return bool(verb.search(text, max(at - 10, 0), at))
