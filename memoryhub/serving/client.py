"""How a command calls the hub that runs on this computer, which alone holds the embedding model."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from filelock import FileLock

from memories import tokens
from memories.actors import Actor
from memories.errors import Refusal
from memoryhub.home import write_private
from memoryhub.serving import running

TIMEOUT_SECONDS = 30


def call(method: str, path: str, *, by: Actor, **fields: Any) -> dict[str, Any] | None:
    """The API's answer, or None if no hub is running. Fields that are None are left out."""
    if (hub := running.web()) is None:
        return None
    fields = {name: value for name, value in fields.items() if value is not None}
    query, body = (
        ("?" + urlencode(fields, True, errors="replace"), None)
        if method == "GET"
        else ("", json.dumps(fields))
    )
    headers = {
        "Authorization": f"Bearer {token(by)}",
        "Content-Type": "application/json",
        "Host": "localhost",
    }
    # Not urllib, which would send the token through any proxy that the environment names.
    with closing(HTTPConnection(urlsplit(hub.url).netloc, timeout=TIMEOUT_SECONDS)) as connection:
        try:
            connection.request(method, f"/api/v1{path}{query}", body, headers)
            answer: dict[str, Any] = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError) as error:
            raise Refusal(f"The {hub} does not answer ({error}). Try `memoryhub restart`.") from error
    if "error" in answer:
        raise Refusal(answer["error"]["message"], code=answer["error"]["code"])
    return answer


def token(by: Actor) -> str:
    """One for each member and profile, kept in the data folder and replaced only when it stops working."""
    folder = settings.HOME / "tokens"
    folder.mkdir(mode=0o700, exist_ok=True)
    file = folder / f"{by.profile.uid}-{by.user.pk}"
    with FileLock(folder / "lock"):
        secret: str = file.read_text(encoding="utf-8") if file.exists() else ""
        holder = tokens.authenticate(secret)
        if holder is None or (holder.user, holder.profile) != (by.user, by.profile):
            secret = tokens.issue("Command line", by=by)
            write_private(file, secret)
    return secret
