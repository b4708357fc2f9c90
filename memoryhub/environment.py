"""The environment variables, each with the description that docs/settings.md shows."""

import os
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

VARIABLES = {
    "MEMORYHUB_HOME": "The data folder: database, secret key, backups and logs. Default: `memoryhub` in the "
    "user's data folder.",
    "MEMORYHUB_DATABASE_URL": "`postgres://USER:PASSWORD@HOST/NAME`, which needs the package's `postgres` "
    "extra. Default: SQLite in the data folder.",
    "MEMORYHUB_SECRET_KEY": "Signs sessions and tasks and encrypts route keys, so every process on one "
    "database needs the same. Default: generated once and kept in the data folder.",
    "MEMORYHUB_EMBEDDINGS": "A folder that holds an embedding model, or `off` for keywords only. Default: "
    "the standard model, downloaded once to the user's cache folder.",
    "MEMORYHUB_LLM_URL": "An OpenAI-compatible base URL, such as `http://127.0.0.1:11434/v1`.",
    "MEMORYHUB_LLM_MODEL": "The model to ask for at that URL.",
    "MEMORYHUB_LLM_KEY": "The API key for that URL, if it needs one.",
    "MEMORYHUB_PUBLIC_URL": "Where others reach the hub, such as `https://memory.example.com`; separate "
    "several with commas. Needed to listen beyond loopback. `https` turns on secure cookies and HSTS.",
    "MEMORYHUB_PROXY": "With an `https` public URL, the address of the TLS proxy, whose `X-Forwarded-Proto` "
    "and `X-Forwarded-For` are believed. Default: `127.0.0.1`.",
    "MEMORYHUB_URL": "For `memoryhub mcp`, in place of `--url`: a team's hub.",
    "MEMORYHUB_TOKEN": "For `memoryhub mcp`, in place of `--token`, which other users could see.",
}


def read(name: str) -> str:
    assert name in VARIABLES, f"{name} has no description"
    return os.environ.get(name, "").strip()


def postgresql() -> dict[str, Any] | None:
    # No message repeats the URL, since it may hold a password.
    if not (url := read("MEMORYHUB_DATABASE_URL")):
        return None
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("MEMORYHUB_DATABASE_URL must start with postgres://, or be unset.")
    if find_spec("psycopg") is None:
        raise ImproperlyConfigured("PostgreSQL needs a driver. Install the package as memoryhub[postgres].")
    try:
        database: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise ImproperlyConfigured(
            "MEMORYHUB_DATABASE_URL is not a valid URL. Percent-encode signs such as # and / in its password."
        ) from None
    return database | {"OPTIONS": {"connect_timeout": 10, **database.get("OPTIONS", {})}}


def public_urls() -> list[str]:
    urls = [url.strip().rstrip("/").lower() for url in read("MEMORYHUB_PUBLIC_URL").split(",") if url.strip()]
    for url in urls:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or "*" in url:
            raise ImproperlyConfigured(
                f"MEMORYHUB_PUBLIC_URL takes addresses such as https://memory.example.com, not {url}."
            )
    if len({urlsplit(url).scheme for url in urls}) > 1:
        raise ImproperlyConfigured("MEMORYHUB_PUBLIC_URL cannot mix http and https.")
    return urls
