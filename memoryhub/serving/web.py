"""The web server: waitress, on a thread of its own."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from waitress.server import create_server

from memories.errors import Refusal
from memoryhub.serving.client import is_loopback

# Each keeps a database connection, and PostgreSQL allows 100 by default.
THREADS = 12
CONNECTIONS = 400


def listen(host: str, port: int) -> socket.socket:
    if not settings.PUBLIC_URLS and not is_loopback(host):
        raise Refusal(
            f"To listen on {host}, name the address that people will use, "
            "as in MEMORYHUB_PUBLIC_URL=https://memory.example.com."
        )
    if host not in ("0.0.0.0", "::"):
        # Commands on this computer call the hub at the address that it listens on.
        settings.ALLOWED_HOSTS.append(f"[{host}]" if ":" in host else host)
    try:
        # Left to itself, waitress sets SO_REUSEADDR, with which Windows shares a port that is taken.
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(f"Port {port} is already in use. Choose another with --port.") from error
        raise Refusal(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def application() -> WSGIHandler:
    handler = get_wsgi_application()
    # Import every view now rather than during someone's first turn.
    get_resolver().url_patterns  # noqa: B018
    return handler


@contextmanager
def answering(listener: socket.socket) -> Iterator[threading.Thread]:
    server: Any = create_server(
        application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        ident="MemoryHub",
        # Bodies wait in memory up to the size that Django accepts: they are not masked yet.
        inbuf_overflow=settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1,
        **_proxy_options(),
    )
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.accepting = False
        server.task_dispatcher.shutdown(timeout=3)


def _proxy_options() -> dict[str, Any]:
    if not settings.BEHIND_TLS:
        return {}
    return {"trusted_proxy": settings.TLS_PROXY, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
