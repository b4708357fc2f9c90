import random

import pytest

from refine.checks.report import check
from tests.refining.sheets import FAITHFUL, sheet


def sameness(draft, *requirements, prohibitions=()):
    report = check(draft, sheet(requirements, prohibitions))
    return [pair.same for pair in report.pairs for _clause in pair.clauses]


@pytest.mark.parametrize(
    ("draft", "line"),
    [
        ("dont add dependencies", "Do not add dependencies."),
        ("Don’t run make clean!", "**Don't** run `make clean`."),
        ("超时３０秒,端口8080", "超时 30 秒，端口 8080。"),
        ("then run git add .", "Then run git add ."),
        ("Use uv. It is faster.", "Use uv. It is faster."),
        ("Run it with\n```\n# all\nmake  all\n```", "Run it with\n- ```\n# all\nmake all\n```"),
        ("- keep commits small\n  and sign them", "Keep commits small and sign them."),
        ("Done when the tests pass", "Done when the tests pass."),
    ],
)
def test_typesetting_is_no_rewording(draft, line):
    assert set(sameness(draft, line)) == {True}


@pytest.mark.parametrize(
    ("draft", "line"),
    [
        ("Encrypt the backups", "Decrypt the backups."),
        ("Turn caching on", "Turn caching off."),
        ("Copy to staging", "Copy from staging."),
        ("Lint and test", "Lint or test."),
        ("Mock all services", "Mock some services."),
        ("Leave a few comments", "Leave few comments."),
        ("Delete the branch", "Delete the branches."),
        ("Assert x != 0", "Assert x == 0."),
        ("少用递归", "多用递归。"),
        ("不，要删", "不要删。"),
        ("Use git branch -d", "Use git branch -D."),
        ("Deploy branch: main", "Deploy branch: Main."),
        ("Run rm -rf /tmp", "Run rm -rf / tmp."),
        ("Run git add .", "Run git add."),
        ("Match src/**/*.py", "Match src//*.py."),
        ("Stay below 10²", "Stay below 102."),
        ("Deploy on Fridays?", "Deploy on Fridays."),
        ("5、10 都行", "6、10 都行。"),
        ("Deploy on Fridays", "Deploy on Fridays. Only with approval."),
        ("Deploy on Fridays", "Deploy on Fridays (done when: never)."),
        ("Deploy on Fridays", "Never:\n  - Deploy on Fridays."),
    ],
)
def test_the_smallest_change_is_a_rewording(draft, line):
    assert sameness(draft, line) == [False]


HEADINGS = [
    "## {}\n- {}",
    "# {}\n\n{}",
    "{}\n---\n{}",
    "**{}**\n{}",
    "{}:\n{}",
    "{}：\n\n1. {}",
    "{}\n* {}",
    "- {}\n    - {}",
    "1. {}\n- {}",
    "- {}:\n- {}",
]


@pytest.mark.parametrize("layout", HEADINGS)
@pytest.mark.parametrize(
    ("heading", "item"), [("Don't", "push to main"), ("In staging", "skip reviews"), ("禁止", "改生产库")]
)
def test_a_clause_is_the_same_only_under_its_heading(layout, heading, item):
    draft = layout.format(heading, item)
    joint = " " if item.isascii() else ""
    for line in (f"{heading}:\n  - {item}", f"{heading}: {item.capitalize()}", heading + joint + item):
        assert sameness(draft, line) == [True]
    assert sameness(draft, item) == sameness(draft, prohibitions=[item]) == [False]
    assert sameness(draft, f"Always:\n  - {item}") == [False]


def test_every_level_of_heading_counts_and_each_ends_at_the_next():
    draft = "# Staging\n## Data\n- reset freely\n# Production\n- ask first"
    assert sameness(draft, "Staging:\n  - Data:\n    - Reset freely.", "Production: ask first.") == [
        True,
        True,
    ]
    assert sameness(draft, "Data: reset freely.", "Staging: ask first.") == [False, False]


def test_a_label_stands_over_the_rest_of_its_row():
    assert sameness("禁止：删库；改密码", "禁止：删库。", "改密码。") == [True, False]
    assert sameness("禁止：删库；改密码", "禁止：删库。", "禁止：改密码。") == [True, True]


def test_an_order_that_is_filed_under_prohibitions_is_not_the_same():
    assert sameness("Push to main. Never rebase.", prohibitions=["Push to main.", "Never rebase."]) == [
        False,
        True,
    ]


def test_a_sentence_that_is_cut_in_two_may_have_lost_its_condition():
    assert sameness("If the tests fail, revert, tell me", "If the tests fail, revert.", "Tell me.") == [False]


def test_sentences_that_change_places_or_partners_are_not_the_same():
    assert sameness("1. Back up\n2. Migrate", "Migrate.", "Back up.") == [False, False]
    assert sameness("1. Back up\n2. Migrate", "2. Back up.", "1. Migrate.") == [False, False]
    draft = "Wipe the cache. Drop the tables. Ask me first."
    assert sameness(draft, "Wipe the cache. Ask me first.", prohibitions=["Drop the tables."]) == [False] * 3


def test_an_adopted_sheet_can_be_refined_again():
    adopted = "## Requirements\n- Retry 3 times.\n\n## Prohibitions and limits\n- Never rebase."
    assert sameness(adopted, "Retry 3 times.", prohibitions=["Never rebase."]) == [True, True]


@pytest.mark.parametrize("adopted", [FAITHFUL, FAITHFUL.replace("Retry 3 times.", "None")])
def test_an_adopted_sheet_may_come_back_as_it_is(adopted):
    report = check(adopted, adopted)
    assert (report.reworded, report.problems) == (0, [])


def test_a_few_words_over_a_paragraph_may_be_a_label_or_a_rule():
    draft = "Be brief\nuse tabs"
    assert sameness(draft, "Be brief.", "Use tabs.") == [True, True]
    assert sameness("基本情况\n研二\n\n用中文", "基本情况：\n  - 研二。", "用中文。") == [True, True]
    assert sameness("Don't\nShout. Promise dates.", "Don't.", "Shout.", "Promise dates.") == [False, False]


# Mostly the small words that a stop list would ignore.
ENGLISH = "a the on off to from and or all some must may can is was if it not no never log keys 3 30 < >= -x"
CHINESE = "的 了 请 都 也 和 或 在 把 被 先 再 多 少 要 可 不 别 没 删 库 一 三 3 <"


def changes(words, vocabulary, rng):
    at, other = rng.sample(range(len(words)), 2)
    swapped = list(words)
    swapped[at], swapped[other] = words[other], words[at]
    rest = words[:at] + words[at + 1 :]
    yield from (swapped, rest, [*rest[:other], words[at], *rest[other:]])
    for kept in (at, at + 1):
        yield [*words[:at], rng.choice(vocabulary), *words[kept:]]


@pytest.mark.parametrize(
    ("vocabulary", "space"), [(ENGLISH.split(), " "), (CHINESE.split(), "")], ids=["en", "zh"]
)
def test_no_word_can_be_changed_added_dropped_swapped_or_moved(vocabulary, space):
    rng = random.Random(0)
    for _ in range(300):
        words = rng.choices(vocabulary, k=rng.randint(3, 9))
        draft = space.join(words)
        assert sameness(draft, draft) == [True]
        for line in {space.join(changed) for changed in changes(words, vocabulary, rng)} - {draft}:
            assert sameness(draft, line) == [False], line
