from datetime import timedelta

import pytest
from django.utils import timezone

from memories import actions
from memories.models import Memory
from memories.prepared import LONGEST_LIST, prepared


def build(profile_id, numbers, text, before, descending):
    rows = Memory.objects.filter(profile=profile_id, number__in=numbers, created_at__lte=before)
    rows = rows.exclude(text=text) if text else rows
    return rows.select_related("workspace").order_by("-number" if descending else "number")


@pytest.mark.parametrize("numbers", [[], [2], [1, 1, 3], [3, 2, 1], list(range(LONGEST_LIST + 5))])
def test_a_prepared_query_gives_what_the_queryset_gives_whatever_its_arguments(
    me, other_profile, agent, numbers
):
    for text in ("one", "100% %s", "三"):
        agent.save(text, tags=["标签"])
        actions.remember(text, by=other_profile, kind="general")
    run, now = prepared(build), timezone.now()

    def contents(rows):
        return [(row.pk, row.tags, row.created_at, row.workspace and row.workspace.name) for row in rows]

    for profile in (me.profile, other_profile.profile):
        for rest in (
            ("", now, False),
            ("100% %s", now, True),
            ("三", now, True),
            ("x", now - timedelta(1), True),
        ):
            assert contents(run(profile.pk, numbers, *rest)) == contents(build(profile.pk, numbers, *rest))


def test_the_sql_is_built_once(me):
    built = []

    @prepared
    def numbered(number):
        built.append(number)
        return Memory.objects.filter(number=number).values_list("text", flat=True)

    for text in ("one", "two"):
        actions.remember(text, by=me, kind="general")
    assert (numbered(1), numbered(2), numbered(3), len(built)) == (["one"], ["two"], [], 1)


@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: rows.values_list("tags", "created_at", "profile__uid"),
        lambda rows: rows.values_list("updated_at", flat=True),
        lambda rows: rows.values_list("pinned", "embedding__model", named=True),
    ],
)
def test_prepared_rows_have_the_shape_and_the_types_that_were_asked_for(me, shape):
    actions.remember("one", by=me, kind="general", tags=["标签"])

    def numbered(number):
        return shape(Memory.objects.filter(number=number))

    assert repr(prepared(numbered)(1)) == repr(list(numbered(1))) != "[]"
