"""A real hub in a process of its own, on a scratch home and a free port."""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests

COMMAND = [sys.executable, "-m", "memoryhub"]
POSTGRESQL = os.environ.get("MEMORYHUB_TEST_DATABASE_URL", "")

sqlite_only = pytest.mark.skipif(bool(POSTGRESQL), reason="about SQLite")
postgresql_only = pytest.mark.skipif(not POSTGRESQL, reason="needs MEMORYHUB_TEST_DATABASE_URL")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="imitates a full disk as only Linux can")


def allow_no_writes():
    """For a command's `preexec_fn`."""
    psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (0, 0))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def browser():
    session = requests.Session()
    session.trust_env = False
    return session


class Hub:
    """Runs nothing until asked. `env` adds to or overrides the variables of every process."""

    def __init__(self, folder, *, env=None, database_url=None, new=False, command=COMMAND):
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.output = Path(folder) / "serve.txt"
        self.output.parent.mkdir(parents=True, exist_ok=True)
        self.process = None
        self.http = browser()
        self._tokens = {}
        self._own_database = None
        if POSTGRESQL and database_url is None:
            self._own_database = _create_database("template1" if new else _migrated_postgresql())
        self.database_url = self._own_database or database_url or ""
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("MEMORYHUB_")}
        self.env |= {
            "MEMORYHUB_HOME": str(Path(folder) / "home"),
            "MEMORYHUB_DATABASE_URL": self.database_url,
            "MEMORYHUB_EMBEDDINGS": "off",
            "DSH_HOME": str(Path(folder) / "dsh"),
            "PYTHONIOENCODING": "utf-8",
            **{name: str(value) for name, value in (env or {}).items()},
        }
        self.home = Path(self.env["MEMORYHUB_HOME"])
        if not new:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # So that `start` and `open` never reach for the usual port.
            address = {"url": self.url, "host": "127.0.0.1", "port": self.port}
            (self.home / "hub.json").write_text(json.dumps(address))
            if not self.database_url:
                (self.home / "memoryhub.sqlite3").write_bytes(_migrated_sqlite())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def attempt(self, *arguments, env=None, **options):
        """Runs a command and returns the CompletedProcess, whatever its status."""
        options = {"encoding": "utf-8", "timeout": 240, "cwd": self.output.parent} | options
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return subprocess.run(
            [*self.command, *map(str, arguments)], env=self.env | (env or {}), capture_output=True, **options
        )

    def run(self, *arguments, **options):
        """Runs a command that must succeed, and returns its output."""
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def refusal(self, *arguments, **options):
        """Runs a command that must fail with one line, and returns that."""
        result = self.attempt(*arguments, **options)
        assert result.returncode != 0, result.stdout
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr.strip()

    def python(self, code):
        """Runs code against the hub's database, with the models imported, and returns what it prints."""
        return self.run("shell", "--verbosity=0", "--command", code)

    def start(self, *arguments, browser=False):
        """Runs `serve`, and returns once it answers."""
        options = ["--port", str(self.port), *arguments, *([] if browser else ["--no-browser"])]
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [*self.command, "serve", *options],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        wait_for(
            lambda: b"MemoryHub is running" in self.output.read_bytes() or self.process.poll() is not None
        )
        assert self.process.poll() is None, self.output.read_text(encoding="utf-8")
        return self

    def stop(self):
        """Unlike the command, leaves the bridge free to start it again."""
        for process in self._serving():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        self._wait_until_gone()

    def kill(self, *, worker=True):
        for process in self.processes() if worker else self._serving():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._wait_until_gone()

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        self.kill()
        self.http.close()
        if self._own_database:
            _drop_database(self._own_database)

    def processes(self):
        """Every `serve` and worker on this home, whoever started it."""
        return self._serving() + self.workers()

    def workers(self):
        return self._with_argument("memoryhub.serving.worker")

    def token(self, profile="default"):
        if profile not in self._tokens:
            self._tokens[profile] = self.run("token", "--profile", profile)
        return self._tokens[profile]

    def send(self, method, path, *, profile="default", **fields):
        """Calls the API and returns the response."""
        options = {"params" if method.upper() in ("GET", "DELETE") else "json": fields}
        headers = {"Authorization": f"Bearer {self.token(profile)}"}
        return self.http.request(method, f"{self.url}/api/v1{path}", headers=headers, timeout=90, **options)

    def call(self, method, path, **fields):
        response = self.send(method, path, **fields)
        assert response.ok, response.text
        return response.json()

    def sign_in_link(self, *arguments):
        return self.run("open", "--no-browser", *arguments)

    def logs(self):
        files = [*self.home.glob("logs/*"), self.output]
        return "\n".join(file.read_text(encoding="utf-8") for file in files if file.exists())

    def _serving(self):
        return self._with_argument("serve")

    def _with_argument(self, argument):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if argument in process.cmdline() and process.environ().get("MEMORYHUB_HOME") == str(
                    self.home
                ):
                    found.append(process)
        return found

    def _wait_until_gone(self):
        wait_for(lambda: not self.processes())
        if self.process:
            self.process.wait(30)


@pytest.fixture
def make_hub(tmp_path):
    """Makes hubs that are not running yet, and cleans up after them."""
    hubs = []

    def make(**options):
        hubs.append(Hub(tmp_path / f"hub-{len(hubs)}", **options))
        return hubs[-1]

    yield make
    for hub in reversed(hubs):
        hub.close()


@pytest.fixture
def hub(make_hub):
    return make_hub().start()


@cache
def _migrated_sqlite():
    """Migrating takes seconds, so it is done once and copied."""
    with tempfile.TemporaryDirectory() as folder:
        return Path(Hub(folder, database_url="", new=True).run("backup")).read_bytes()


@cache
def _migrated_postgresql():
    """The name of a database to copy, for the same reason."""
    url = _create_database("template1")
    atexit.register(_drop_database, url)
    with tempfile.TemporaryDirectory() as folder:
        Hub(folder, database_url=url, new=True).run("persona", "rules")
    return urlsplit(url).path[1:]


def _create_database(template):
    name = f"memoryhub_test_{uuid.uuid4().hex}"
    _administer(f"CREATE DATABASE {name} TEMPLATE {template}")
    return urlsplit(POSTGRESQL)._replace(path=f"/{name}").geturl()


def _drop_database(url):
    _administer(f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")


def _administer(statement):
    import psycopg

    with psycopg.connect(POSTGRESQL, autocommit=True) as connection:
        connection.execute(statement)
