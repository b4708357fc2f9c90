from itertools import count

import pytest

from memories import jobs
from refine import distill


@pytest.fixture
def talk(agent):
    """Posts one turn, numbered in order."""
    numbers = count(1)

    def post(user, assistant="OK.", *, tools=(), agent=agent, **fields):
        said = [("user", user), *(("tool", text) for text in tools), ("assistant", assistant)]
        messages = [{"role": role, "text": text} for role, text in said]
        return agent.call("post", "/turns", **{"turn": next(numbers), "messages": messages} | fields)[
            "stored"
        ]

    return post


@pytest.fixture
def distil(me, chat_model):
    """Runs a distillation to its end. Rules are off, so that what is queued comes from the model."""
    configure(me, save_mode="off")
    return lambda by=me: jobs.run_here(distill.start(by, here=True))


def configure(by, **settings):
    for name, value in settings.items():
        setattr(by.profile, name, value)
    by.profile.save(update_fields=settings)


def queue(by):
    return list(by.profile.memories.pending().order_by("number"))


def fact(text, quote=None, **fields):
    return {"text": text, "kind": "project", "quote": quote or text} | fields
