import pytest
from hypothesis import given
from hypothesis import strategies as st

from refine import verdict
from refine.checks.problems import Fault
from refine.checks.report import check
from tests.refining.sheets import CARELESS, CHINESE, DRAFT, ENGLISH, FAITHFUL, sheet
from tests.support import candidates


def found(draft, *rules, **sections):
    headings = ENGLISH if draft.isascii() else CHINESE
    return {(p.fault, p.subject) for p in check(draft, sheet(rules, headings=headings, **sections)).problems}


def test_a_rewrite_that_loses_a_negation_a_time_and_a_number_is_flagged():
    checks = verdict.as_json(check(DRAFT, CARELESS))
    assert checks["missing_numbers"] == ["16:00", "3"]
    assert checks["missing_keywords"] == ["never"]
    assert "retry 3 times" in checks["dropped_clauses"]


def test_each_clause_is_paired_with_its_line_and_inferences_are_counted():
    report = check(DRAFT, FAITHFUL)
    assert [(clause.text, line.text) for clause, line in report.pairs] == [
        ("never deploy after 16:00 on Fridays", "Never deploy after 16:00 on Fridays."),
        ("retry 3 times", "Retry 3 times."),
    ]
    assert (report.problems, report.inferred) == ([], 2)


@pytest.mark.parametrize(
    ("draft", "rules", "fault", "subject"),
    [
        ("不要删测试。不要改配置。", ["不要删测试。", "改配置。"], Fault.NEGATION_LOST, "不要"),
        ("Never push. Never merge.", ["Never push.", "Merge."], Fault.NEGATION_LOST, "Never"),
        ("Don't log emails.", ["Don't log emails.", "Log emails."], Fault.NEGATION_LOST, "Don't"),
        ("use uv, not pip", ["Use pip, not uv."], Fault.NEGATION_LOST, "not"),
        (
            "Don't add dependencies without asking",
            ["Add dependencies without asking."],
            Fault.NEGATION_LOST,
            "Don't",
        ),
        ("禁止提交密钥", ["尽量不要提交密钥。"], Fault.WEAKENED, "禁止"),
        ("回复一律用简体中文", ["回复通常用简体中文。"], Fault.WEAKENED, "一律"),
        ("You must run the tests", ["You should run the tests."], Fault.WEAKENED, "must"),
        ("Never skip reviews", ["Never skip reviews, unless it is urgent."], Fault.WEAKENED, "Never"),
        ("提交前必须跑测试", ["提交前跑测试。"], Fault.WEAKENED, "必须"),
        (
            "Never:\n- force push\n- skip hooks",
            ["Force push.", "Never skip hooks."],
            Fault.NEGATION_LOST,
            "Never",
        ),
        ("服务器在上海", ["服务器在北京。"], Fault.NAME, "上海"),
        ("找青禾科技的周岚确认", ["找青木科技的周岚确认。"], Fault.NAME, "青禾"),
        ("Use Kotlin only", ["Use Kotlin."], Fault.WEAKENED, "only"),
        ("尽量少用递归", ["禁止用递归。"], Fault.HARDENED, "尽量少"),
        ("Squash before merging", ["Do not squash before merging."], Fault.NEGATION_ADDED, "Do not"),
        ("Keep at most 5 backups", ["Keep at least 5 backups."], Fault.REVERSED, "at most"),
        ("Lint before committing", ["Lint after committing."], Fault.REVERSED, "before"),
        ("先写测试再写实现", ["先写实现再写测试。"], Fault.REVERSED, "测试"),
        ("Port 8010. Wait 8020 ms.", ["Port 8020.", "Wait 8010 ms."], Fault.NUMBER, "8010"),
        (
            "Page size defaults to 50, max size 200",
            ["Page size defaults to 200, max size 50."],
            Fault.NUMBER,
            "50",
        ),
        ("Keep 3 copies", ["Keep 30 copies."], Fault.NUMBER, "3"),
        ("备份保留七天", ["备份保留十七天。"], Fault.NUMBER, "七"),
        ("预算不超过两千五", ["预算不超过两千零五。"], Fault.NUMBER, "两千五"),
        ("超时 30 秒", ["超时 30 分钟。"], Fault.UNIT, "30 秒"),
        ("Record depth in cm", ["Record depth in mm."], Fault.UNIT, "cm"),
        ("Logs go in /var/log/shop", ["Logs go in /var/log/shop2."], Fault.NAME, "/var/log/shop"),
        (r"项目在 D:\工作\订单 下", [r"项目在 D:\工作\账单 下。"], Fault.NAME, r"D:\工作\订单"),
        ("前端构建用 pnpm build", ["前端构建用 npm build。"], Fault.NAME, "pnpm"),
        ("Run terraform plan first", ["Run terraform apply first."], Fault.NAME, "plan"),
        ("Run pytest -x", ["Run pytest -X."], Fault.NAME, "-x"),
        ("发布前找周岚确认", ["发布前找周敏确认。"], Fault.NAME, "周岚"),
        ("Ask Mira about billing", ["Ask Nora about billing."], Fault.NAME, "Mira"),
        ("Deploy on Mondays", ["Deploy on Tuesdays."], Fault.NAME, "Mondays"),
        ("Run git push", ["Run git push --force."], Fault.NAME_ADDED, "--force"),
        ("Be brief. Use British spelling.", ["Be brief."], Fault.DROPPED, "Use British spelling"),
        ("日志不能有手机号和身份证号", ["日志不能有手机号。"], Fault.DROPPED, "日志不能有手机号和身份证号"),
        (
            "Be brief.",
            ["Be brief.", "Add type hints everywhere."],
            Fault.UNSOURCED,
            "Add type hints everywhere",
        ),
    ],
)
def test_a_change_of_meaning_is_named(draft, rules, fault, subject):
    assert (fault, subject) in found(draft, *rules)


@pytest.mark.parametrize(
    ("draft", "rules"),
    [
        ("回复一律用简体中文，不要开场客套", ["回答一律使用简体中文。", "禁止开场客套。"]),
        ("超时３０秒，端口８０８０", ["超时 30 秒。", "端口：8080。"]),
        ("预算一万五，单笔三百五", ["预算 15000。", "单笔 350。"]),
        ("最多重试三次", ["重试不超过 3 次。"]),
        ("請用繁體中文，不要用簡體", ["請使用繁體中文。", "不要使用簡體。"]),
        ("版本号别写死", ["不要写死版本号。"]),
        ("别删日志其实线上还在读它改之前先问我", ["别删日志，线上还在读它。", "改之前先问我。"]),
        ("pls dont add dependancies", ["Do not add dependencies."]),
        ("keep answers short", ["Reply concisely."]),
        ("no more than two hundred words", ["Use at most 200 words."]),
        ("Never use eval, exec or pickle", ["Never use `eval`.", "Never use `exec`.", "Never use `pickle`."]),
        ("no git stash no git reset", ["Do not use `git stash` or `git reset`."]),
        ("以下禁止：\n1. 删库\n2. 改密码\n平时用中文", ["禁止删库。", "禁止改密码。", "平时用中文。"]),
        ("Never:\n- force push\n- skip hooks", ["Never:\n  - force push\n  - skip hooks"]),
        ("snapshots b4 upgrades", ["Snapshots before upgrades."]),
        (
            "checkpoint放 /data，别放home，home只有20G",
            ["checkpoint 放 /data。", "home 只有 20G，不要放在其中。"],
        ),
        ("Do not fill gaps longer than 6 hours", ["Gaps exceeding 6 hours must not be filled."]),
        (
            "一、数据库用达梦\n二、上线前跑检查\n三、周末不发版",
            ["数据库用达梦。", "上线前跑检查。", "周末不发版。"],
        ),
        ("please never delete nothing there", ["Never delete anything there."]),
        (
            "no colour, so new code goes in bank 2 or later",
            ["No colour.", "New code goes in bank 2 or later."],
        ),
        ("Redux is banned", ["**Never** use Redux."]),
        (
            "Run the linter",
            ["Run the linter.\n  - Done when: it reports 0 errors and you can never see a warning."],
        ),
        ("提交前跑测试", ["提交前跑测试（怎么算做到：10 分钟内没有失败的用例）。"]),
    ],
)
def test_harmless_rewording_raises_nothing(draft, rules):
    assert found(draft, *rules) == set()


@pytest.mark.parametrize(
    "remark",
    ["Let me just think through how I work.", "This is going to be long.", "我想想啊。", "暂时想到这么多。"],
)
def test_small_talk_may_be_left_out_but_is_still_shown(remark):
    report = check(f"{remark} Sign every commit.", sheet(["Sign every commit."]))
    assert report.problems == []
    assert verdict.rows(report)[0] == verdict.Row([remark[:-1]], "")


@pytest.mark.parametrize("rule", ["Ask me", "Just say so", "This is a Slurm cluster", "说人话", "简洁点吧"])
def test_a_short_rule_is_not_taken_for_small_talk(rule):
    assert found(f"Sign every commit. {rule}", "Sign every commit.") == {(Fault.DROPPED, rule)}


LOOSE_DRAFT = "Check the logs after a deploy. Put scratch files in /tmp/x. Retry 3 times. Be blunt."
LOOSE = ["Inspect the logs following a deploy.", "Store scratch files under /tmp/x.", "Retry 3 times."]


def test_among_free_wording_a_clause_and_a_line_that_share_no_word_are_paired():
    report = check(LOOSE_DRAFT, sheet([*LOOSE, "Speak plainly."]))
    assert report.problems == []
    assert [(clause.text, line.text) for clause, line in report.pairs][-1] == ("Be blunt", "Speak plainly.")


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        (LOOSE, Fault.DROPPED),
        ([*LOOSE, "Speak plainly.", "Add type hints everywhere."], Fault.UNSOURCED),
        ([*LOOSE[:2], "Speak plainly.", "Add type hints everywhere."], Fault.NUMBER),
    ],
)
def test_free_wording_does_not_hide_what_is_left_over(rules, fault):
    assert fault in {fault for fault, _ in found(LOOSE_DRAFT, *rules)}


def test_among_the_users_own_words_a_rule_exchanged_for_another_is_flagged():
    problems = found("Sign every commit. Be blunt.", "Sign every commit.", "Add type hints.")
    assert problems == {(Fault.DROPPED, "Be blunt"), (Fault.UNSOURCED, "Add type hints")}


def test_a_rule_that_is_only_among_the_guesses_is_flagged():
    problems = found("Be brief. Sign every commit.", "Be brief.", inferred=["Inferred: Sign every commit."])
    assert problems == {(Fault.ONLY_INFERRED, "Sign every commit")}


def test_a_rule_that_is_only_in_the_overview_is_dropped():
    problems = found("Be brief. Sign every commit.", "Be brief.", overview="Be brief and sign every commit.")
    assert problems == {(Fault.DROPPED, "Sign every commit")}


def test_a_figure_that_the_overview_makes_up_is_flagged():
    assert found("Be brief.", "Be brief.", overview="Stay under 50 words.") == {(Fault.NUMBER_ADDED, "50")}


def test_an_unmarked_inference_is_flagged_and_counted():
    report = check("Be brief.", sheet(["Be brief."], inferred=["Skip greetings."]))
    assert [(p.fault, p.subject) for p in report.problems] == [(Fault.UNMARKED, "Skip greetings.")]
    assert report.inferred == 1


def test_a_missing_section_is_named():
    assert verdict.as_json(check(DRAFT, FAITHFUL.partition("## Unspecified")[0]))["missing_sections"] == [
        "unspecified"
    ]


@pytest.mark.parametrize("style", ["**{}**", "### 1. {}", "{}:", "【{}】"])
def test_headings_are_known_in_other_styles(style):
    rows = (style.format(row[3:]) if row.startswith("## ") else row for row in FAITHFUL.splitlines())
    assert check(DRAFT, "\r\n".join(rows)).problems == []


def test_model_written_candidates_meet_the_targets():
    cases = candidates.cases("tuning")
    score = candidates.score(cases, candidates.by_alignment)
    assert len(cases) >= 60
    assert score.share("faithful") <= 0.05
    assert score.share("seeded") >= 0.95


WORDS = st.sampled_from(
    [
        *"不别的一万和，。：`（）-#\n …³",
        "never",
        "only",
        "or",
        "3.",
        "1,000",
        "k",
        "C:\\",
        "a/b",
        "## Requirements\n",
    ]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), max_size=40).map("".join)


@given(TEXTS, TEXTS)
def test_any_text_can_be_checked_and_shown(draft, text):
    report = check(draft, f"{text}\n{draft}")
    assert all(problem.subject for problem in report.problems)
    for row in verdict.rows(report):
        assert "".join(words for words, _ in row.pieces()) == row.line
