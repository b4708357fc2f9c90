"""What `doctor` says of each connected DSH."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memories.errors import Refusal
from memories.models import Token
from memories.store import profiles, tokens
from memoryhub.dsh import connections, homes, layers, old_plugins, remote
from memoryhub.dsh.connections import Connection
from memoryhub.dsh.installing import ROW_ID, Installation


class Finding(NamedTuple):
    ok: bool
    text: str
    fix: str = ""


def check_bridges() -> list[Finding]:
    recorded = connections.recorded()
    if not recorded and not homes.find_homes():
        return [Finding(True, "DSH was not found on this computer, so there is no bridge to check.")]
    if not recorded:
        return [Finding(False, "DSH is not connected.", "Run `memoryhub connect`.")]
    return [finding for connection in recorded for finding in _check(connection)]


def _check(connection: Connection) -> list[Finding]:
    try:
        problems = list(_problems(connection))
    except Refusal as refusal:
        problems = [(str(refusal), "Put that right, then run `memoryhub doctor` again.")]
    version = Installation(Path(connection.dsh_home)).version()
    healthy = Finding(True, f"{connection} has the current bridge, version {version}.")
    return [Finding(False, f"{connection}: {text}", fix) for text, fix in problems] or [healthy]


def _problems(connection: Connection) -> Iterator[tuple[str, str]]:
    home, name = Path(connection.dsh_home), connection.dsh_profile
    installation = Installation(home)
    reconnect = f"Run `{_connect_command(connection)}`."
    if not installation.uses(connection):
        yield "The bridge is missing, or belongs to another hub.", reconnect
        return
    row = layers.rows(home, name).get(ROW_ID)
    if row is None or not row.name or row.disabled:
        yield "Its patch file does not load the bridge.", reconnect
    if installation.outdated():
        yield (
            f"The bridge (version {installation.version()}) is out of date.",
            f"{reconnect} Then restart DSH.",
        )
    if connection.local is None:
        try:
            remote.profile_of(connection.token, connection.url)
        except Refusal as refusal:
            yield str(refusal), f"Check the address and token. {reconnect}"
    elif tokens.authenticate(connection.token) is None:
        yield "Its token no longer works.", reconnect
    elif connection.program_is_gone:
        yield "It looks for MemoryHub where it no longer is.", reconnect
    for package in sorted({plugin.package for plugin in old_plugins.still_on(home, name)}):
        yield f"{package} is still on.", f"Run `{_connect_command(connection)} --switch-off-old`."


def _connect_command(connection: Connection) -> str:
    words = ["memoryhub connect"]
    words += [f"--dsh-profile {connection.dsh_profile}"] * bool(connection.dsh_profile)
    words += [f"--url {connection.url}"] * bool(connection.url)
    words += [f"--timeout {connection.timeout_ms}"] * (connection.timeout_ms != connections.TIMEOUT_MS)
    if connection.local is None:
        return " ".join([*words, "--token TOKEN"])
    # The profile may have been renamed, and its old name would make an empty one.
    token = Token.objects.filter(digest=tokens.digest(connection.token))
    name = token.values_list("membership__profile__name", flat=True).first() or connection.profile
    words += [f"--profile {name}"] * (name != profiles.DEFAULT)
    return " ".join(words + ["--no-autostart"] * (not connection.local["autostart"]))
