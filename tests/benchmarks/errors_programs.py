"""Commands for real programs, and model-written notes about some of their failures."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

FILES = {
    "test_ok.py": "def test_error_page():\n    assert True\n",
    "test_sum.py": "def test_sum():\n    assert sum([1, 2]) == 4\n",
    "test_fixture.py": "def test_query(db_session):\n    pass\n",
    "test_client.py": "def test_get(http_client):\n    pass\n",
    "test_import.py": "import cv2\n",
    "ok.c": "int main(void) { int unused; return 0; }\n",
    "ssl.c": "#include <libpq-events.h>\nint main(void) { return 0; }\n",
    "yaml.c": "#include <yaml_private.h>\n",
    "root.c": "#include <math.h>\nint main(int n, char **v) { return sqrt(n); }\n",
    "lost.c": "int helper(void);\nint main(void) { return helper(); }\n",
    "typo.c": "int main(void) { return 0 }\n",
    "esm.cjs": "import fs from 'fs'\n",
    "Makefile": "all:\n    echo spaces\n",
    "deploy.sh": "echo deployed\n",
    "crlf.sh": "echo one\r\n\r\nfalse\r\n",
    "package.json": '{"name": "shop", "scripts": {"ok": "node -p 1", "bad": "node -e process.exitCode=1"}}',
}
REPOSITORY = "cd $(mktemp -d -p .) && git init -q -b main && git commit -q --allow-empty -m one && "
TWO_ROOTS = REPOSITORY + "git checkout -q --orphan b && git commit -q --allow-empty -m two && git merge main"
LISTEN = "const n=require('net'),a=n.createServer().listen(0,'127.0.0.1',()=>"

# Each command, and the note that solves its failure, if there is one.
CASES = {
    "python -m pytest --color=yes test_import.py": (
        "ModuleNotFoundError for cv2: install opencv-python-headless"
    ),
    "python -m pytest --color=yes test_fixture.py": (
        "fixture 'db_session' not found 说明没在仓库根目录跑 pytest"
    ),
    "python -m pytest --cov=shop test_ok.py": (
        "unrecognized arguments: --cov means pytest-cov is not installed"
    ),
    "python -m pip install --no-index torchaudio": "pip 报 No matching distribution found 时换清华源",
    "python -c \"b'\\xff\\xfe'.decode('gbk')\"": "UnicodeDecodeError: 'gbk' codec 就加 encoding='utf-8'",
    'python -c \'import sqlite3; sqlite3.connect(":memory:").execute("select * from orders")\'': (
        "If you get no such table, run the migrations first"
    ),
    "python -c 'import os; os.environ[\"STRIPE_KEY\"]'": "KeyError STRIPE_KEY: source .env first",
    f"node -e \"{LISTEN}n.createServer().listen(a.address().port,'127.0.0.1'))\"": (
        "EADDRINUSE 的话先关掉旧的 dev server"
    ),
    f"node -e \"{LISTEN}n.connect(a.address().port,'127.0.0.1').resume());"
    "a.on('connection',s=>setTimeout(()=>s.resetAndDestroy(),50))\"": "遇到 ECONNRESET 就重启 proxy",
    "node esm.cjs": "Cannot use import statement outside a module -> rename the file to .mjs",
    "node -e \"require('sharp')\"": "Cannot find module 'sharp': run npm rebuild",
    "node -e \"require('crypto').createHash('md4')\"": "digital envelope routines::unsupported 要用 Node 16",
    "npm run lint --color=always": 'npm says Missing script: "lint" at the root; run it in web/',
    TWO_ROOTS: "refusing to merge unrelated histories: rebase onto upstream, never force it",
    f"export LANGUAGE=zh_CN; {TWO_ROOTS}": "git 提示拒绝合并无关的历史，不要强行合并，重新 clone",
    REPOSITORY
    + "touch .git/index.lock && git add .": "index.lock exists because the IDE is running git. Wait",
    "gcc -fdiagnostics-color=always ssl.c": "缺 libpq-events.h 就装 libpq-dev",
    "gcc root.c": "undefined reference to sqrt needs -lm at the end",
    "LANGUAGE=zh_CN make": "make 报缺失分隔符是因为用了空格，改成 Tab",
    "./deploy.sh": "deploy.sh gives Permission denied after a checkout on Windows: chmod +x it",
    "bash crlf.sh": "$'\\r': command not found 是换行符问题，用 dos2unix",
    "pnpm9 install": "pnpm9 找不到命令就先 corepack enable",
    "psql $PG -c 'select uuid_generate_v4()'": "function uuid_generate_v4() does not exist: enable uuid-ossp",
    "psql $PG -c 'select * from tenants'": '报 relation "tenants" does not exist 要先设置 search_path',
} | dict.fromkeys(
    [
        "python -m pytest --color=yes test_sum.py",
        "python -m pytest test_client.py",
        "python -m pytest missing.py",
        "python -m pip install -r missing.txt",
        "python -m pip instal",
        "python -c 'import pandas_ta'",
        "python -c 'import os; os.environ[\"SENTRY_DSN\"]'",
        "python -c 'import json; json.loads(\"\")'",
        "node -e \"require('left-pad')\"",
        "node -e 'null.length'",
        "npm run bad",
        "npm run storybook",
        REPOSITORY + "git checkout nowhere",
        REPOSITORY + "LANGUAGE=zh_CN git merge nowhere",
        REPOSITORY + "LANGUAGE=zh_CN git push",
        "gcc yaml.c",
        "gcc lost.c",
        "LANGUAGE=zh_CN gcc -fdiagnostics-color=always typo.c",
        "LANGUAGE=zh_CN ls missing",
        "./crlf.sh",
        "terraform9 plan",
        "psql $PG -c 'select * from invoices'",
        "psql $PG -c 'select median_of(1)'",
        "psql $PG -c 'selec 1'",
        "python -m pytest -v --color=yes test_ok.py",
        "python -m pip list",
        "python -m pip install --help",
        "python -m pydoc errno",
        "python -m pydoc builtins.OSError",
        "python -c 'import inspect, socket; print(inspect.getsource(socket))'",
        "python -c 'import inspect, http.client as c; print(inspect.getsource(c))' | cat -n",
        "node -p 'util.getSystemErrorMap()'",
        "node -p 'process.binding(\"natives\").net'",
        'node -p \'process.binding("natives")["internal/errors"]\'',
        "npm run ok",
        "gcc -Wall -fdiagnostics-color=always ok.c",
        REPOSITORY + "git commit --allow-empty -m 'Retry on ECONNRESET errors' && git log",
        REPOSITORY + "LANGUAGE=zh_CN git status",
        "psql $PG -c 'select name, short_desc from pg_settings'",
    ]
)


class Ran(NamedTuple):
    command: str
    output: str
    failed: bool
    note: str | None


def run_all(folder, database=""):
    """Needs bash. Leaves out the programs that are not installed, and psql without a database."""
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_bytes(text.encode())
    absent = [name for name in ("node", "npm", "git", "gcc", "make", "psql") if not shutil.which(name)]
    absent += [] if database else ["psql"]
    env = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "PG": database,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    }
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
    for command, note in CASES.items():
        if set(command.split()).isdisjoint(absent):
            done = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"],
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                timeout=60,
            )
            yield Ran(command, done.stdout.decode(errors="replace"), done.returncode != 0, note)
