"""How long a hub that does not answer can hold up a turn."""

import pytest

from tests.support.hub import wait_for

LIMIT_MS = 500


@pytest.mark.parametrize(
    ("hanging", "delay"), [("/section", 0), ("/recall", 0.25)], ids=["hung", "slow, then hung"]
)
def test_a_turn_waits_half_a_second_at_most(owner, dsh, wire, hanging, delay):
    """A busy machine can only add time, so one turn within the limit shows that the bridge keeps to it."""
    owner.run("connect", "--profile", owner.profile, "--url", wire.url, "--no-autostart", "--no-import")

    def held_up_ms():
        wire.mend()
        wait_for(lambda: "# Long-term memory" in dsh.chat().say("hello").system)
        chat = dsh.chat()
        wire.delay = delay
        wire.fail("hang", hanging)
        chat.say("hello")
        times = {event["type"]: event["time"] for event in dsh.window("events", session=chat.id)}
        waited = any(hanging in path and chat.id in path + body for path, body in wire.sent)
        return times["step/start"] - times["turn/start"] if waited else 0

    # The lower bound shows that the wait falls between those two events.
    wait_for(lambda: LIMIT_MS / 2 < held_up_ms() <= LIMIT_MS, 60)
