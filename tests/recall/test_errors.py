"""Which memories an error in a tool's result brings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.models import Recall
from memories.places import conversations
from memories.places.place import Place
from memories.recall import traces
from memories.recall.errors import solutions
from memories.search.hits import Verdict
from memories.search.scoring import literal
from memories.store import actions
from memories.text.error_lines import LINE_CHARS, MOST_LINES, error_lines

RESET = "遇到 ECONNRESET 就重启 proxy"
CV2 = "ModuleNotFoundError for cv2: install opencv-python-headless"
DOTENV = "No module named 'dotenv': the package is called python-dotenv"
POSTGRES = "ECONNREFUSED 127.0.0.1:5432 means that the database container is down"
ENV = "ENOENT: no such file or directory, open '.env' is cured by copying the example"
PORT = "Address already in use: stop the old dev server"
POOL = "报“数据库连接池已耗尽”时，把 POOL_SIZE 调到 50"
CRLF = "$'\\r': command not found 是换行符问题"
ESBUILD = "找不到 esbuild 就全局安装它"
RULES = [
    "Run pytest with -x",
    "pytest fails on Windows without UTF-8",
    "金额在 src/billing/invoice.py 里用 Decimal",
]
NOTES = [RESET, CV2, DOTENV, POSTGRES, ENV, PORT, POOL, CRLF, ESBUILD, *RULES]


def save(me, *texts, **fields):
    return [actions.remember(text, by=me, kind="general", **fields).memory for text in texts]


def hits(me, output, failed=True):
    return solutions(output, failed=failed, scope=conversations.find(Place(), by=me).scope)


def picks(me, output, failed=True):
    return [hit.memory.text for hit in hits(me, output, failed) if hit.verdict is None]


@pytest.mark.parametrize("failed", [True, False])
@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    ("output", "note"),
    [
        ("Error: read ECONNRESET\n    at TCP.onStreamRead (node:internal/stream:217:20)", RESET),
        ("\x1b[31mnpm\x1b[0m \x1b[1mERR!\x1b[0m code \x1b[35mECONN\x1b[1mRESET\x1b[0m\r\n", RESET),
        ('{"level":"error","msg":"upstream: ECONNRESET"}', RESET),
        ("41: 2026-03-01 10:00:02 ERROR sync: ECONNRESET\n42: 2026-03-01 10:00:03 INFO idle", RESET),
        ("logs/app.log:41:2026-03-01 10:00:02 ERROR sync: ECONNRESET", RESET),
        ("Traceback (most recent call last):\nModuleNotFoundError: No module named 'cv2'", CV2),
        ("E   ModuleNotFoundError: No module named 'dotenv'", DOTENV),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", POSTGRES),
        ("Error: ENOENT: no such file or directory, open '.env'", ENV),
        ("OSError: [Errno 98] Address already in use", PORT),
        ("[10:00:02] 错误：数据库连接池已耗尽，请稍后重试", POOL),
        ("run.sh: line 2: $'\\r': command not found", CRLF),
        ("'esbuild' 不是内部或外部命令，也不是可运行的程序", ESBUILD),
        ("錯誤：數據庫連接池已耗盡", POOL),
    ],
)
def test_a_note_that_quotes_an_error_comes_with_it(me, output, note, alone, failed):
    save(me, *([note] if alone else NOTES))
    assert picks(me, output, failed) == [note]


@pytest.mark.parametrize(
    "output",
    [
        "ModuleNotFoundError: No module named 'yaml'",
        "Error: connect ECONNREFUSED 127.0.0.1:6379",
        "Error: ENOENT: no such file or directory, open 'package.json'",
        "pytest: error: unrecognized arguments: --fast",
        "src/billing/invoice.py:3: error: Incompatible return value type",
        "错误：数据库不存在",
        "",
    ],
)
def test_another_failure_brings_nothing(me, output):
    save(me, *NOTES)
    assert picks(me, output) == []


@pytest.mark.parametrize(
    "output",
    [
        "try:\n    import cv2\nexcept ModuleNotFoundError:  # cv2 is optional\n    cv2 = None",
        "12:     raise OSError('Error: read ECONNRESET')",
        "if (error.code === 'ECONNRESET') go();\n// Error: read ECONNRESET\nconst a = {error: ECONNRESET};",
        "  error: codes.ECONNRESET,",
        "7:     Raises:\n8:         OSError: ECONNRESET when the peer is gone",
        "Error handling covers ECONNRESET too.",
        "+    log.error('ERROR: ECONNRESET')",
        "If the proxy is down you will see Error: read ECONNRESET in the log.",
        "It prints:\n```\nError: read ECONNRESET\n```",
        "a1b2c3d Retry on ECONNRESET errors",
        "test_retries[ECONNRESET] PASSED\n3 passed, 0 failed",
    ],
)
def test_reading_about_an_error_brings_nothing(me, output):
    save(me, *NOTES)
    assert hits(me, output, failed=False) == []


def test_two_are_picked_and_the_rest_get_a_verdict(me):
    save(me, *(f"On ECONNRESET restart {name}" for name in ("nginx", "squid", "envoy", "caddy")))
    found = hits(me, "Error: read ECONNRESET")
    assert [hit.verdict for hit in found] == [None, None, Verdict.COUNT, Verdict.COUNT]


def step(agent, output, **call):
    return agent.call("post", "/recall/step", output=output, failed=True, **call)


def test_a_fix_comes_once_and_the_output_is_not_kept(agent, me):
    save(me, *NOTES)
    assert RESET in step(agent, "Error: read ECONNRESET from hunter2")["text"]
    assert step(agent, "Error: read ECONNRESET")["text"] == ""
    (row,) = Recall.objects.values()
    assert "hunter2" not in str(row)
    assert "an error that its text quotes" in traces.explain(row["trace"])[-1]


def test_a_fix_that_stands_in_the_section_gets_a_reminder(agent, me):
    actions.remember(RESET, by=me, kind="global")
    section = agent.call("get", "/section")
    assert RESET in section["text"]
    assert "in the system prompt" in step(agent, "Error: read ECONNRESET", section=section["id"])["text"]


def test_a_fix_leads_what_the_command_brings_and_a_near_miss_does_not_hide_that(agent, me):
    near, fix = "The proxy fails after `npm ci` unless it is restarted", "`npm ci` 遇到 ECONNRESET 就重试"
    save(me, fix, near)
    answer = step(agent, "Error: proxy: read ECONNRESET", command="npm ci")
    assert [memory["text"] for memory in answer["memories"]] == [fix, near]


def test_the_excerpt_of_a_long_memory_holds_the_fix(agent, me):
    filler = [f"Step {n} of the release is described in the handbook." for n in range(60)]
    save(me, "\n".join([*filler, "On ECONNRESET from the upstream proxy, restart squid.", *filler]))
    assert "restart squid" in step(agent, "Error: upstream proxy: ECONNRESET", command="make")["text"]


def test_a_sensitive_memory_stays_out(me):
    save(me, RESET, sensitive=True)
    assert hits(me, "Error: read ECONNRESET") == []


@pytest.mark.parametrize("failed", [True, False])
def test_one_error_is_found_in_the_middle_of_a_long_log(me, failed):
    save(me, *NOTES)
    half = "".join(f"INFO job {n} done\nERROR job {n} was slow\n" for n in range(20_000))
    assert picks(me, f"{half}ERROR sync: ECONNRESET\n{half}", failed) == [RESET]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["Error: ", "\x1b[", "\n", "错误：", "'", "a/b", "\ud800"]) | st.text()),
    st.booleans(),
)
def test_any_output_can_be_read(pieces, failed):
    output = "".join(pieces)
    lines = error_lines(output, failed=failed)
    assert len(lines) <= 2 * MOST_LINES
    assert all(0 < len(line) <= LINE_CHARS for line in lines)
    assert min(literal.evidence(lines, [output, RESET], setting=output)) >= 0
