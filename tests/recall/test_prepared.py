from datetime import timedelta

import pytest
from django.utils import timezone

from memories.db.prepared import LONGEST_LIST, prepared
from memories.models import Memory
from memories.store import actions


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


def test_the_sql_is_built_and_checked_on_the_first_call_only(me):
    built = []

    @prepared
    def numbered(number):
        built.append(number)
        return Memory.objects.filter(number=number).values_list("text", flat=True)

    for text in ("one", "two"):
        actions.remember(text, by=me, kind="general")
    assert (numbered(1), numbered(2), numbered(3), len(built)) == (["one"], ["two"], [], 2)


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


@pytest.mark.parametrize(
    "narrowed",
    [
        lambda rows, text, number: rows.filter(text__icontains=text, number=number),
        lambda rows, text, number: rows.filter(text__startswith=text, number=number),
        lambda rows, text, number: rows.exclude(text__iexact=text.lower()).filter(number=number),
        lambda rows, text, number: rows.exclude(tags=[text]).filter(number=number),
        lambda rows, text, number: rows.filter(text=text, number=number + 1),
        lambda rows, text, number: rows.filter(text=text)[:number],
    ],
)
def test_a_filter_that_cannot_be_prepared_raises(me, narrowed):
    with pytest.raises(TypeError, match="unchanged"):
        prepared(lambda text, number: narrowed(Memory.objects.all(), text, number))("one", 1)


@pytest.mark.parametrize("numbers", [[], [1], [1, 2]])
def test_exclusions_give_what_the_queryset_gives(me, agent, numbers):
    for text in ("one", "two", "three"):
        agent.save(text, tags=[text])

    def others(numbers, name):
        rows = Memory.objects.exclude(number__in=numbers).exclude(workspace__keys__value=name)
        return rows.exclude(tags=["two"]).order_by("number")

    assert prepared(others)(numbers, "x") == list(others(numbers, "x")) != []
