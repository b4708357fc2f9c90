import json
from itertools import count

import pytest

from memories import jobs
from refine import distill
from refine.errors import ModelError
from refine.llm import chat
from refine.models import Purpose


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


def ask(by, prompt="Hello", *, purpose=Purpose.REFINE, seconds=60, **options):
    return chat.ask("Be brief.", prompt, by=by, purpose=purpose, max_tokens=100, seconds=seconds, **options)


def failure(by, **options):
    with pytest.raises(ModelError) as caught:
        ask(by, **options)
    return caught.value


def completion(text, *, read):
    """The body of a reply from a server that reports this many tokens of the prompt."""
    choice = {"message": {"content": text}, "finish_reason": "stop"}
    return json.dumps({"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 5}})


def fact(text, quote=None, **fields):
    return {"text": text, "kind": "project", "quote": quote or text} | fields
