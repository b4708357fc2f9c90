"""Checking the address and token of a hub that may be on another computer."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from memories.errors import Forbidden, Invalid, Refusal
from memoryhub.serving import client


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


def is_on_this_computer(url: str) -> bool:
    return client.is_loopback(urlsplit(url).hostname)


def profile_of(token: str, url: str) -> str:
    """The name of the profile that the hub keeps this token for."""
    try:
        return str(client.request(url, token, "GET", "/conversation").get("profile", ""))
    except Refusal as refusal:
        if refusal.code == "unauthorized":
            raise Forbidden(f"The hub at {url} does not accept this token.") from refusal
        raise
