from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ToolCall:
    # The files that it touches and those that it changes, absolute or relative to `workdir`.
    paths: Sequence[str] = ()
    writes: Sequence[str] = ()
    command: str = ""
    # None before the call has run.
    output: str | None = None
    failed: bool = False
    # "bash" or "powershell". Without it, a Windows folder means PowerShell.
    shell: str = ""
    # Where it runs, absolute or relative to the session's folder.
    workdir: str = ""
    # Other folders that are the repository's top, such as a linked worktree that the call reaches into.
    roots: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.writes or self.command or self.output)
