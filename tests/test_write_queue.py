from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import pytest
from django.db import connection, transaction

from memories.errors import Invalid
from memories.models.scope import Scope
from memories.search.lookups import search
from memories.store import actions
from memories.store.history import writing

pytestmark = pytest.mark.django_db(transaction=True)


def test_threads_take_turns_and_a_failed_write_gives_up_its_own(me):
    def write(serial):
        try:
            with pytest.raises(Invalid), transaction.atomic():
                actions.remember("。", by=me)
            return actions.remember(f"Fact {serial}", by=me).memory.number
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(write, range(40))) == list(range(1, 41))


def test_a_write_that_began_first_and_is_slow_to_commit_is_not_skipped(me):
    """Were the later write to commit first, an index would pass its revision and never see the earlier."""
    scope, began, go_on = Scope(me.profile, me.user), Event(), Event()

    def write(text, pause=lambda: None):
        with writing(me):
            actions.remember(text, by=me)
            pause()
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(write, "The first crate", lambda: (began.set(), go_on.wait(60)))
        assert began.wait(60)
        quick = pool.submit(write, "The second crate")
        wait([quick], timeout=0.3)
        assert search(scope, "crate", limit=5) == []
        go_on.set()
        slow.result(), quick.result()
    assert len(search(scope, "crate", limit=5)) == 2
