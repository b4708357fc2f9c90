import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refine import readout
from refine.checks.problems import Fault
from refine.checks.report import check
from tests.refining.sheets import CARELESS, CHINESE, DRAFT, ENGLISH, FAITHFUL, sheet


def checked(draft, *rules, **sections):
    return check(draft, sheet(rules, headings=ENGLISH if draft.isascii() else CHINESE, **sections))


def found(draft, *rules, **sections):
    return set(checked(draft, *rules, **sections).problems)


def test_a_rewrite_that_loses_a_negation_a_time_and_a_number_is_flagged():
    checks = readout.as_json(check(DRAFT, CARELESS))
    assert checks["missing_numbers"] == ["16:00", "3"]
    assert checks["missing_keywords"] == ["never"]
    assert "retry 3 times" in checks["dropped_clauses"]


def test_each_clause_is_paired_with_its_line_and_inferences_are_counted():
    report = check(DRAFT, FAITHFUL)
    assert [(entry["clause"], entry["line"]) for entry in readout.alignment(report)] == [
        ("never deploy after 16:00 on Fridays", "Never deploy after 16:00 on Fridays."),
        ("retry 3 times", "Retry 3 times."),
    ]
    assert (report.problems, report.inferred) == ([], 2)


@pytest.mark.parametrize(
    ("draft", "rules", "fault", "subject"),
    [
        ("不要删测试。不要改配置。", ["不要删测试。", "改配置。"], Fault.NEGATION_LOST, "不要"),
        ("Never push. Never merge.", ["Never push.", "Merge."], Fault.NEGATION_LOST, "Never"),
        ("## Don't\n- push to main", ["Push to main."], Fault.NEGATION_LOST, "Don't"),
        ("## 禁止\n- 直接改生产库", ["直接改生产库。"], Fault.NEGATION_LOST, "禁止"),
        ("- ❌ mock the database", ["Mock the database."], Fault.NEGATION_LOST, "❌"),
        ("Retry once. Write 3 paragraphs.", ["Retry 3 times.", "Write 3 paragraphs."], Fault.NUMBER, "once"),
        ("失败了重试一次", ["失败了重试三次。"], Fault.NUMBER_ADDED, "三"),
        ("Stop at the third failure", ["Stop at the fifth failure."], Fault.NUMBER, "third"),
        ("Don't\nPromise dates.", ["Promise dates."], Fault.NEGATION_LOST, "Don't"),
        ("缓存未启用", ["缓存启用。"], Fault.NEGATION_LOST, "未"),
        ("Keep load <= 4", ["Keep load >= 4."], Fault.NAME, "<="),
        ("Use a thirty second timeout", ["Use a thirty minute timeout."], Fault.UNIT, "thirty second"),
        (
            "Squash commits, unless someone shares it",
            ["Squash commits."],
            Fault.DROPPED,
            "unless someone shares it",
        ),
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
        (
            "Never skip reviews",
            ["Never skip reviews, unless it is urgent."],
            Fault.UNSOURCED,
            "unless it is urgent",
        ),
        ("提交前必须跑测试", ["提交前跑测试。"], Fault.WEAKENED, "必须"),
        (
            "Never:\n- force push\n- skip hooks",
            ["Force push.", "Never skip hooks."],
            Fault.NEGATION_LOST,
            "Never",
        ),
        ("Use Kotlin only", ["Use Kotlin."], Fault.WEAKENED, "only"),
        ("尽量少用递归", ["禁止用递归。"], Fault.NEGATION_ADDED, "禁止"),
        ("Squash before merging", ["Do not squash before merging."], Fault.NEGATION_ADDED, "Do not"),
        ("Keep at most 5 backups", ["Keep at least 5 backups."], Fault.REVERSED, "at most"),
        ("Port 8010. Wait 8020 ms.", ["Port 8020.", "Wait 8010 ms."], Fault.NUMBER, "8010"),
        ("Keep 3 copies", ["Keep 30 copies."], Fault.NUMBER, "3"),
        ("备份保留七天", ["备份保留十七天。"], Fault.NUMBER, "七"),
        ("预算不超过两千五", ["预算不超过两千零五。"], Fault.NUMBER, "两千五"),
        ("超时 30 秒", ["超时 30 分钟。"], Fault.UNIT, "30 秒"),
        ("Logs go in /var/log/shop", ["Logs go in /var/log/shop2."], Fault.NAME, "/var/log/shop"),
        (r"项目在 D:\工作\订单 下", [r"项目在 D:\工作\账单 下。"], Fault.NAME, r"D:\工作\订单"),
        ("前端构建用 pnpm build", ["前端构建用 npm build。"], Fault.NAME, "pnpm"),
        ("Run pytest -x", ["Run pytest -X."], Fault.NAME, "-x"),
        ("Ask Mira about billing", ["Ask Nora about billing."], Fault.NAME, "Mira"),
        ("Deploy on Mondays", ["Deploy on Tuesdays."], Fault.NAME, "Mondays"),
        ("Run git push", ["Run git push --force."], Fault.NAME_ADDED, "--force"),
        ("Be brief. Use British spelling.", ["Be brief."], Fault.DROPPED, "Use British spelling"),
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
        ("阈值是三点五", ["阈值是 3.5。"]),
        ("只看二〇二五年的数据", ["只看 2025 年的数据。"]),
        ("Wrap at one hundred and twenty columns", ["Wrap at 120 columns."]),
        ("Sample 5 million rows", ["Sample 5,000,000 rows."]),
        ("## Don't\n- push to main", ["Never push to main."]),
        ("no more than two hundred words", ["Use at most 200 words."]),
        ("Never use eval, exec or pickle", ["Never use `eval`.", "Never use `exec`.", "Never use `pickle`."]),
        ("no git stash no git reset", ["Do not use `git stash` or `git reset`."]),
        ("以下禁止：\n1. 删库\n2. 改密码\n平时用中文", ["禁止删库。", "禁止改密码。", "平时用中文。"]),
        ("Never:\n- force push\n- skip hooks", ["Never:\n  - force push\n  - skip hooks"]),
        (
            "checkpoint放 /data，别放home，home只有20G",
            ["checkpoint 放 /data。", "home 只有 20G，不要放在其中。"],
        ),
        ("Do not fill gaps longer than 6 hours", ["Gaps exceeding 6 hours must not be filled."]),
        (
            "一、数据库用达梦\n二、上线前跑检查\n三、周末不发版",
            ["数据库用达梦。", "上线前跑检查。", "周末不发版。"],
        ),
        (
            "no colour, so new code goes in bank 2 or later",
            ["No colour.", "New code goes in bank 2 or later."],
        ),
        ("Calls must not block", ["Do not block calls."]),
        ("Keep terms like 灰度 as they are", ["Keep such terms as 灰度 as they are."]),
        ("Use the child theme so please do that", ["Use the child theme, so please do that."]),
        ("Run `make verify`. It takes long.", ["Run `make verify`.", "`make verify` takes long."]),
        (
            "## Don't\n- edit the schema\n\nbig tables: ask me",
            ["Don't edit the schema.", "Big tables: ask me."],
        ),
        ("用户没有管理员权限", ["用户没有管理员权限。"]),
        ("Redux is banned", ["**Never** use Redux."]),
        (
            "Run the linter",
            ["Run the linter.\n  - Done when: it reports 0 errors and you can never see a warning."],
        ),
    ],
)
def test_harmless_rewording_raises_nothing(draft, rules):
    assert found(draft, *rules) == set()


@pytest.mark.parametrize("remark", ["Hi there!", "Ok thanks.", "谢谢啦。"])
def test_a_greeting_may_be_left_out_but_is_still_shown(remark):
    report = checked(f"{remark} Sign every commit.", "Sign every commit.")
    assert report.problems == []
    assert [(row.before, row.after) for row in readout.rows(report, same=False)] == [(remark[:-1], "")]


@pytest.mark.parametrize("rule", ["Ask me", "Just say so", "No thanks", "说人话", "简洁点吧"])
def test_a_short_rule_is_not_taken_for_a_greeting(rule):
    assert (Fault.DROPPED, rule) in found(f"Sign every commit. {rule}", "Sign every commit.")


@pytest.mark.parametrize(
    ("draft", "line", "removed", "added"),
    [
        ("lint before committing", "Lint after committing.", "before", "after"),
        ("Run terraform plan first", "Run terraform apply first.", "plan", "apply"),
        ("禁止：\n1. 直接改库", "直接改库。", "禁止：", ""),
        ("服务器在上海", "服务器在北京。", "上海", "北京"),
        ("## In staging\n- skip reviews", "Skip reviews", "In staging: skip", "Skip"),
    ],
)
def test_a_change_that_has_no_name_is_marked_for_the_reader(draft, line, removed, added):
    [row] = readout.rows(checked(draft, line), same=False)
    assert "".join(piece.removed for piece in row.pieces).strip() == removed
    assert "".join(piece.added for piece in row.pieces).strip() == added


def test_a_line_that_contradicts_a_kept_one_has_no_source():
    assert found("Don't log emails.", "Don't log emails.", "Log emails.") == {(Fault.UNSOURCED, "Log emails")}


def test_a_split_clause_lists_all_its_lines():
    lines = ["Do not log passwords.", "Do not log tokens.", "Do not log emails."]
    report = checked("Do not log passwords, tokens or emails", prohibitions=lines)
    [entry] = readout.alignment(report)
    assert (entry["line"], entry["lines"], entry["same"], report.problems) == (lines[0], lines, False, [])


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
    assert readout.as_json(check(DRAFT, FAITHFUL.partition("## Unspecified")[0]))["missing_sections"] == [
        "unspecified"
    ]


@pytest.mark.parametrize("style", ["**{}**", "### 1. {}", "{}:", "【{}】"])
def test_headings_are_known_in_other_styles(style):
    rows = (style.format(row[3:]) if row.startswith("## ") else row for row in FAITHFUL.splitlines())
    assert check(DRAFT, "\r\n".join(rows)).problems == []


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


@settings(derandomize=True)
@given(TEXTS, TEXTS)
def test_any_text_can_be_checked_and_shown(draft, text):
    report = check(draft, f"{text}\n{draft}")
    assert all(problem.subject for problem in report.problems)
    for row in readout.rows(report, same=False):
        assert "".join(same + added for same, _, added in row.pieces) == row.after
    assert len(readout.alignment(report)) == report.kept + report.reworded
