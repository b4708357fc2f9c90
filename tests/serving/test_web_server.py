import threading
from types import SimpleNamespace

from memoryhub.serving import web
from tests.support.hub import wait_for


def test_requests_that_come_one_by_one_share_a_thread_and_others_get_their_own():
    dispatcher, served, together = web.dispatcher(), [], threading.Barrier(web.THREADS + 1)
    try:
        for count in range(1, 6):
            wait_for(lambda: not dispatcher.active_count)
            dispatcher.add_task(SimpleNamespace(service=lambda: served.append(threading.get_ident())))
            wait_for(lambda count=count: len(served) == count)
        assert len(set(served)) == 1
        for _ in range(web.THREADS):
            dispatcher.add_task(SimpleNamespace(service=together.wait))
        together.wait(30)
    finally:
        together.abort()
        dispatcher.shutdown()
