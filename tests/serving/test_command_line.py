import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings

from tests.support.hub import Hub, free_port, sqlite_only

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("我的 文档 #1 100%")) as hub:
        yield hub


def test_commands_started_together_on_a_new_home_all_work(make_hub):
    hub = make_hub(new=True)
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda text: hub.run("remember", text), ["Use uv", "Tabs", "Port 8010"]))
    assert all(any(f"#{number}" in output for output in outputs) for number in (1, 2, 3))


@pytest.mark.skipif(os.name == "nt", reason="about POSIX modes")
def test_nobody_else_can_read_the_data_folder(make_hub):
    hub = make_hub(new=True)
    hub.home.mkdir(mode=0o755)
    hub.run("token", umask=0o022)
    assert [
        path for path in (hub.home, *hub.home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077
    ] == []


def test_help_lists_our_commands_first_and_creates_no_database(make_hub):
    hub = make_hub(new=True, database_url="")
    text = hub.run("--help")
    assert text.index("serve") < text.index("remember") < text.index("migrate")
    assert "--profile" in hub.run("help", "token")
    assert not (hub.home / "memoryhub.sqlite3").exists()


def test_manage_py_is_the_same_program(stopped):
    command = [sys.executable, settings.PACKAGE_DIR.parent / "manage.py", "token"]
    env = stopped.env | {"DJANGO_SETTINGS_MODULE": "someone.elses.settings"}
    assert subprocess.check_output(command, env=env, text=True).startswith("mh_")


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["serv"], {}, "Did you mean serve?"),
        (["serve", "--port", "70000"], {}, "0 to 65535"),
        (["remember", " "], {}, "text"),
        (["status"], {}, "not running"),
        (["serve", "--host", "0.0.0.0", "--port", "0"], {}, "MEMORYHUB_PUBLIC_URL"),
        (["token"], {"MEMORYHUB_PUBLIC_URL": "memory.example.com"}, "https://memory.example.com"),
        (["token"], {"MEMORYHUB_DATABASE_URL": "mysql://a:hunter2@localhost/b"}, "postgres://"),
        (["token"], {"MEMORYHUB_HOME": __file__}, "cannot be used"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(stopped, arguments, env, cause):
    line = stopped.refusal(*arguments, env=env)
    assert cause in line
    assert "hunter2" not in line


def test_an_unreachable_postgresql_is_named_without_its_password(stopped):
    line = stopped.refusal(
        "token", env={"MEMORYHUB_DATABASE_URL": f"postgres://a:hunter2@127.0.0.1:{free_port()}/b"}
    )
    assert "MEMORYHUB_DATABASE_URL" in line
    assert "hunter2" not in line


def test_a_gbk_pipe_takes_any_text_and_keeps_json_valid(stopped):
    gbk = {"env": {"PYTHONIOENCODING": "gbk"}, "encoding": "gbk"}
    text = "发布前先跑测试 🚀 한국어"
    stopped.run("remember", text, **gbk)
    assert "发布前先跑测试" in stopped.run("search", "发布", **gbk)
    assert text in [memory["text"] for memory in json.loads(stopped.run("export", **gbk))["memories"]]


@sqlite_only
def test_a_backup_works_in_a_folder_with_chinese_spaces_and_signs(stopped):
    assert "Restored" in stopped.run("restore", stopped.run("backup"), "--noinput")


def test_without_a_terminal_no_question_is_asked(stopped):
    assert "--username" in stopped.refusal("createsuperuser")
    assert "--noinput" in stopped.refusal("flush")


def test_a_command_runs_without_any_streams_as_under_pythonw(stopped):
    code = "import sys; sys.stdin = sys.stdout = sys.stderr = None; from memoryhub.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "remember", "Saved in silence"], env=stopped.env, check=True)
    assert "Saved in silence" in stopped.run("search", "silence")


def test_light_commands_load_no_heavy_library(stopped):
    imports = stopped.attempt("remember", "Stay light", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "django" in loaded
    assert not loaded & {"onnxruntime", "openai", "mcp", "ninja", "waitress"}
