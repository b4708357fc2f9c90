"""Splits a line of bash or PowerShell into its simple commands, in one pass. Nothing is expanded.

shlex knows no substitutions or here-documents, and tree-sitter's PowerShell grammar fails on `--env=prod`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

# Stands for what only running the line would tell.
UNKNOWN = "$?"

_COMMON = r"""
    (?P<open>\$\() | (?P<variable>\$\{[^{}\s]*\}) | (?P<quote>")
"""
_BARE = r"""
    | (?P<literal>\$?'[^']*'?) | (?P<space>[^\S\n]+) | (?P<heredoc><<-?(?!<)) | (?P<herestring><<<)
    | (?P<group>[<>]?\() | (?P<close>\)) | (?P<copy>[\d*]?[<>]&[\d-]) | (?P<write>[\d&*]?>[>|&]?)
    | (?P<read><) | (?P<pipe>\|(?!\|)) | (?P<end>\|\||[;&\n]) | (?P<comment>\#)
"""
# In bash, a backslash before a letter is far more often a Windows path than an escape.
_BASH = r"(?P<joined>\\\r?\n) | (?P<escaped>\\[^\w.]) | (?P<backtick>`) |"
_POWERSHELL = r"(?P<joined>`\r?\n) | (?P<escaped>`.) |"
_BLOCKS = r"""(?P<block>@['"](?=\r?\n)|<\#) | (?P<brace>[{}]) | (?P<comma>,) |"""
_TEXT = r"| (?P<text>[\w./:=-]+|.)"
# By whether it is PowerShell, and whether inside double quotes.
_TOKENS = {
    (False, False): re.compile(_BASH + _COMMON + _BARE + _TEXT, re.VERBOSE | re.DOTALL),
    (False, True): re.compile(_BASH + _COMMON + _TEXT, re.VERBOSE | re.DOTALL),
    (True, False): re.compile(_POWERSHELL + _BLOCKS + _COMMON + _BARE + _TEXT, re.VERBOSE | re.DOTALL),
    (True, True): re.compile(_POWERSHELL + _COMMON + _TEXT, re.VERBOSE | re.DOTALL),
}
_BLOCK_ENDS = {"@'": "\n'@", '@"': '\n"@', "<#": "#>"}


@dataclass
class Shell:
    """What a subshell inherits, and cannot change for its parent."""

    folder: str


@dataclass
class Command:
    shell: Shell
    words: list[str] = field(default_factory=list)
    # The files of its redirections.
    read: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    # Its here-documents and here-strings.
    fed: list[str] = field(default_factory=list)
    piped_from: "Command | None" = None


@dataclass
class _Level:
    command: Command
    opener: str = ""
    quoted: bool = False
    # The pieces of the word being read, and the operator before it.
    word: list[str] = field(default_factory=list)
    after: str = ""


def commands(line: str, *, folder: str = "", powershell: bool = False) -> Iterator[Command]:
    """In the order of running, so that a reader may follow `cd` by setting `shell.folder`."""
    return _Scanner(line, folder, powershell).run()


class _Scanner:
    def __init__(self, line: str, folder: str, powershell: bool) -> None:
        self.line, self.at, self.powershell = line, 0, powershell
        self.levels = [_Level(Command(Shell(folder)))]
        self.finished: list[Command] = []
        # Each with the word that ends it. They begin on the next line.
        self.heredocs: list[tuple[Command, str]] = []

    def run(self) -> Iterator[Command]:
        while token := _TOKENS[self.powershell, self.levels[-1].quoted].match(self.line, self.at):
            self.at = token.end()
            self._take(token.lastgroup or "", token[0], self.levels[-1])
            if self.finished and not self.heredocs:
                yield from self.finished
                self.finished = []
        for level in reversed(self.levels):
            self._end_command(level)
        yield from self.finished

    def _take(self, kind: str, text: str, level: _Level) -> None:
        match kind:
            case "joined":
                pass
            case "escaped":
                level.word.append(text[1:])
            case "literal":
                level.word.append(text.removeprefix("$")[1:].removesuffix("'"))
            case "quote":
                level.quoted = not level.quoted
                level.word.append("")
            case "block":
                body = self._until(_BLOCK_ENDS[text])
                level.word += [] if text == "<#" else [body]
            case "comment" if not level.word:
                self._until("\n")
                self._take("end", "\n", level)
            case "space" | "comma" | "copy":
                self._end_word(level)
            case "write" | "read" | "heredoc" | "herestring":
                self._end_word(level)
                level.after = kind
            case "close" | "backtick" if level.opener == {"close": "(", "backtick": "`"}[kind]:
                self._end_command(self.levels.pop())
            case "open" | "group" | "backtick":
                if text == "(" and not self.powershell:
                    self._end_command(level)
                else:
                    level.word.append(UNKNOWN)
                self.levels.append(_Level(Command(Shell(level.command.shell.folder)), text[-1]))
            case "end" | "pipe" | "brace" | "close":
                ended = self._end_command(level)
                level.command.piped_from = ended if kind == "pipe" else None
                if text == "\n":
                    self._read_heredocs()
            case _:
                level.word.append(text)

    def _end_word(self, level: _Level) -> None:
        if not level.word:
            return
        word, command, after = "".join(level.word), level.command, level.after
        level.word, level.after = [], ""
        if after == "heredoc":
            self.heredocs.append((command, word))
        elif word in ("{", "}"):
            self._end_command(level)
        else:
            places = {"write": command.written, "read": command.read, "herestring": command.fed}
            places.get(after, command.words).append(word)

    def _end_command(self, level: _Level) -> Command:
        self._end_word(level)
        ended, level.command, level.after = level.command, Command(level.command.shell), ""
        if ended.words or ended.written or ended.read:
            self.finished.append(ended)
        return ended

    def _read_heredocs(self) -> None:
        for command, last in self.heredocs:
            lines = []
            while self.at < len(self.line) and (line := self._until("\n")).strip() != last:
                lines.append(line)
            command.fed.append("\n".join(lines))
        self.heredocs = []

    def _until(self, mark: str) -> str:
        """The text up to the mark or the end. Moves past both."""
        start, end = self.at, self.line.find(mark, self.at)
        self.at = len(self.line) if end < 0 else end + len(mark)
        return self.line[start : None if end < 0 else end]
