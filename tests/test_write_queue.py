from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from memories import actions
from memories.errors import Invalid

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
