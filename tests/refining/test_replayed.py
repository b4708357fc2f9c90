"""Regression tests on model-written replies. They do not show how a real model follows the prompt."""

import random
import re

import pytest

from refine.checks.report import check
from tests.support import candidates

pytestmark = pytest.mark.slow

WORD = re.compile(r"[A-Za-z]+(?:'[a-z]+)?|\d+|[\u4e00-\u9fff]")


def test_the_set_that_the_checks_were_tuned_on_scores_no_worse():
    score = candidates.score(candidates.cases("edited"))
    assert score["flagged"] <= 6
    assert score["same"] >= 180
    assert score["named"] >= 0.85 * score["corruptions"]
    assert score["shown"] == score["corruptions"]


@pytest.mark.parametrize("name", [name for name in candidates.SETS if name != "reworded"])
def test_a_kept_line_is_no_longer_kept_once_two_of_its_words_change_places(name):
    rng, tried = random.Random(0), 0
    for case in candidates.cases(name):
        rows = case["reply"].splitlines()
        for number in sorted(kept_rows(case["draft"], rows)):
            row = rows[number]
            if len(words := list(WORD.finditer(row))) < 2:
                continue
            one, other = sorted(rng.sample(words, 2), key=re.Match.start)
            if one[0].lower() != other[0].lower():
                row = (
                    row[: one.start()]
                    + other[0]
                    + row[one.end() : other.start()]
                    + one[0]
                    + row[other.end() :]
                )
                assert number not in kept_rows(case["draft"], [*rows[:number], row, *rows[number + 1 :]]), row
                tried += 1
    assert tried >= 50


def kept_rows(draft, rows):
    return {rule.row for pair in check(draft, "\n".join(rows)).pairs if pair.same for rule in pair.rules}
