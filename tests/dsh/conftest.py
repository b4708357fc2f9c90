"""Tests share one hub and one DSH, since each takes seconds to start. Every test has a new profile."""

from contextlib import ExitStack

import pytest

from tests.dsh.owner import Owner
from tests.dsh.wire import Wire
from tests.support.dsh import Dsh
from tests.support.hub import Hub, wait_for


@pytest.fixture(scope="package")
def shared_owner(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("用户 hub")) as hub, Owner(hub) as owner:
        hub.start()
        owner.connect()
        yield owner


@pytest.fixture(scope="package")
def shared_dsh(shared_owner, tmp_path_factory):
    with Dsh(shared_owner.hub.env["DSH_HOME"], tmp_path_factory.mktemp("dsh") / "我的 shop") as dsh:
        yield dsh.start()


@pytest.fixture
def owner(shared_owner):
    shared_owner.connect()
    return shared_owner


@pytest.fixture
def dsh(shared_dsh, owner):
    # An earlier test may have left the bridge in an outage, which only an answered turn ends.
    wait_for(lambda: "# Long-term memory" in shared_dsh.chat().say("hello").system)
    owner.connect()
    return shared_dsh


@pytest.fixture
def wire(owner, dsh):
    """Connects DSH to the hub through a wire that the test can watch and break."""
    with Wire(owner.hub) as wire:
        owner.connect("--url", wire.url)
        yield wire


@pytest.fixture
def make_dsh(tmp_path):
    """Makes a further DSH on a hub's DSH home, not yet started."""
    with ExitStack() as stack:
        yield lambda hub, cwd=None, **options: stack.enter_context(
            Dsh(hub.env["DSH_HOME"], cwd or tmp_path / "project", **options)
        )
