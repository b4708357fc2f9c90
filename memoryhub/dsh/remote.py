"""Checking the address and token of a hub that may be on another computer."""

import json
import re
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ipaddress import ip_address
from urllib.parse import urlsplit

from memories.errors import Forbidden, Invalid, Refusal

TIMEOUT_SECONDS = 5


class Unreachable(Refusal):
    pass


def clean_url(url: str) -> str:
    """Also takes the address of the API, or of a page copied from the browser."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc) and parts.hostname and parts.port != 0
        if plain and parts.scheme in ("http", "https"):
            return f"{parts.scheme}://{parts.netloc.lower()}"
    raise Invalid("Give the hub's address, such as https://memory.example.com.", field="--url")


def clean_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise Invalid("This is not a token. Copy it again from the hub's Tokens page.", field="--token")
    return token


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def profile_of(token: str, url: str) -> str:
    """The name of the profile that the hub keeps this token for."""
    parts = urlsplit(url)
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        try:
            connection.request("GET", "/api/v1/conversation", headers={"Authorization": f"Bearer {token}"})
            response = connection.getresponse()
            if response.status == 401:
                raise Forbidden(f"The hub at {url} does not accept this token.")
            with suppress(ValueError, LookupError, TypeError):
                return str(json.load(response)["profile"])
        except (OSError, HTTPException) as error:
            raise Unreachable(f"{url} cannot be reached ({error}).") from error
    raise Unreachable(f"{url} does not answer as a hub does (HTTP {response.status}).")
