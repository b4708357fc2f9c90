"""A team's hub: behind a real nginx, and as several processes on one PostgreSQL."""

import os
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.conf import settings

from tests.support.hub import Hub, browser, free_port, postgresql_only, wait_for

pytestmark = pytest.mark.slow

MANUAL = settings.PACKAGE_DIR.parent / "docs" / "teams.md"
PASSWORD = "a long password"
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    %s
}
"""


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The hub behind the manual's own nginx configuration, moved to loopback."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (nginx and shutil.which("openssl")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This needs nginx and openssl.")
    folder, port = tmp_path_factory.mktemp("team"), free_port()
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", "memory.key", "-out", "memory.pem"]
    subprocess.run(["openssl", *certify.split(), *files], cwd=folder, check=True, capture_output=True)
    with Hub(folder, env={"MEMORYHUB_PUBLIC_URL": f"https://127.0.0.1:{port}"}) as hub:
        hub.public, hub.certificate = hub.env["MEMORYHUB_PUBLIC_URL"], str(folder / "memory.pem")
        server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
        moves = {"listen 443": f"listen 127.0.0.1:{port}", ":7460": f":{hub.port}", "/etc/ssl": str(folder)}
        for theirs, ours in moves.items():
            server = server.replace(theirs, ours)
        (folder / "nginx.conf").write_text(NGINX % server)
        hub.run("account", "mira", "--role", "editor", "--password-stdin", input=PASSWORD)
        hub.start()
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
            try:
                wait_for(lambda: is_listening(port))
                yield hub
            finally:
                proxy.terminate()


def visitor(team):
    session = browser()
    session.verify = team.certificate
    return session


def sign_in(session, team, name="mira", password=PASSWORD, **headers):
    form = session.get(f"{team.public}/sign-in/").text
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
    data = {"username": name, "password": password, "csrfmiddlewaretoken": token}
    return session.post(f"{team.public}/sign-in/", data, headers={"Origin": team.public} | headers)


def test_a_member_signs_in_through_tls_and_gets_only_secure_cookies(team):
    response = sign_in(session := visitor(team), team)
    assert response.url == f"{team.public}/p/default/"
    assert "max-age=31536000" in response.headers["Strict-Transport-Security"]
    assert [cookie.secure for cookie in session.cookies] == [True, True]
    assert session.get(f"{team.public}/static/hub/base.css").ok


def test_another_origin_or_host_is_refused(team):
    assert sign_in(visitor(team), team, Origin="https://other.example").status_code == 403
    assert visitor(team).get(team.public, headers={"Host": "other.example"}).status_code == 400


def test_a_page_asked_for_without_tls_is_redirected_to_it(team):
    assert (
        browser().get(f"{team.url}/sign-in/", allow_redirects=False).headers["Location"].startswith("https:")
    )


def test_a_made_up_forwarding_header_does_not_escape_the_throttle(team):
    attempts = [
        sign_in(visitor(team), team, "nobody", "wrong", **{"X-Forwarded-For": f"192.0.2.{number}"})
        for number in range(5)
    ]
    assert attempts[-1].status_code == 429


def test_links_point_at_the_public_address(team):
    assert visitor(team).get(team.sign_in_link("--user", "mira")).url == f"{team.public}/p/default/"
    response = visitor(team).post(
        f"{team.public}/api/v1/tools/memory_note",
        json={"arguments": {"text": "Always answer briefly", "kind": "global"}},
        headers={"Authorization": f"Bearer {team.token()}"},
    )
    assert f"{team.public}/p/default/review/" in response.json()["text"]


def test_commands_on_the_server_work_and_djangos_deployment_check_passes(team):
    assert "Proposals to review" in team.run("status")
    team.run("check", "--deploy", "--fail-level", "WARNING")


@postgresql_only
def test_several_web_processes_and_workers_share_one_database(make_hub):
    shared = {"MEMORYHUB_SECRET_KEY": "the same on every computer of this team's hub"}
    first = make_hub(env=shared)
    second, *workers = [make_hub(env=shared, database_url=first.database_url) for _ in range(3)]
    parts = [(first, "web"), (second, "web"), *((worker, "worker") for worker in workers)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: pair[0].start("--only", pair[1]), parts))
    assert first.workers() == []
    assert not is_listening(workers[0].port)

    first.token(), second.token()
    with ThreadPoolExecutor(8) as pool:
        saved = pool.map(
            lambda n: (first, second)[n % 2].call("post", "/memories", text=f"Fact {n}"), range(20)
        )
        assert sorted(memory["number"] for memory in saved) == list(range(1, 21))
    number = first.call("post", "/memories", text="Staging listens on port 6543")["number"]
    assert second.call("get", "/memories", q="staging")["memories"][0]["number"] == number
    second.call("delete", f"/memories/{number}")
    assert first.call("get", "/memories", q="staging")["memories"] == []

    (session := browser()).get(first.sign_in_link())
    assert session.get(second.url).url == f"{second.url}/p/default/"


@postgresql_only
def test_a_schedule_fires_once_however_many_workers_look(make_hub, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, pathlib, uuid\n"
        "def fire(): pathlib.Path(__file__).with_name(f'fired-{uuid.uuid4()}').touch()\n"
        "if 'MEMORYHUB_HOME' in os.environ:\n"
        "    os.environ['DJANGO_SETTINGS_MODULE'] = 'memoryhub.settings'\n"
        "    import django; django.setup()\n"
        "    from memoryhub.serving import schedules\n"
        "    schedules.EVERY_MINUTES['sitecustomize.fire'] = 60\n"
    )
    env = {"MEMORYHUB_SECRET_KEY": "the same on every computer of this team's hub", "PYTHONPATH": tmp_path}
    first = make_hub(env=env)
    workers = [first, *(make_hub(env=env, database_url=first.database_url) for _ in range(2))]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda worker: worker.start("--only", "worker"), workers))
    wait_for(lambda: all(worker.workers() and worker.workers()[0].num_threads() > 4 for worker in workers))
    wait_for(
        lambda: (
            first.python("print(OrmQ.objects.count(), Schedule.objects.filter(task=None).count())") == "0 0"
        )
    )
    assert len(list(tmp_path.glob("fired-*"))) == 1
