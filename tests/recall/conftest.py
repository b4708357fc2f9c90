import math

import pytest
from django.conf import settings as django_settings

from memories.models import Profile, Section
from memories.places import conversations
from memories.places.place import Place
from memories.recall import for_message
from memories.search import indexes, upkeep
from memories.search.embedder import files
from memories.search.embedder.encoder import Encoder
from memories.search.embedding import runtime
from memories.store import actions
from tests.benchmarks import recall_data


def choice_for(actor, message, about=(), shown=()):
    return for_message.Preview(
        conversations.find(Place(), by=actor), Section(told=dict.fromkeys(map(str, shown), "a stamp")), about
    ).of(message)


@pytest.fixture(scope="session")
def encoder():
    """The real model. The first run on a machine downloads it."""
    return Encoder(files.default_model(django_settings.MODEL_CACHE_DIR))


@pytest.fixture
def embed(encoder, me, monkeypatch, settings):
    """Turns the model on, and returns a function that does the background thread's work."""
    settings.EMBEDDINGS = ""
    monkeypatch.setattr(runtime, "encoder", encoder)

    def embed_all():
        assert upkeep.tend(indexes.index_of(me.profile), runtime.encoder, seconds=math.inf)

    return embed_all


@pytest.fixture(params=["keywords", pytest.param("meaning", marks=pytest.mark.slow)])
def settle(request):
    """Runs a test both without the model and with it. Call it after saving."""
    return request.getfixturevalue("embed") if request.param == "meaning" else lambda: None


@pytest.fixture(scope="session")
def plain():
    return recall_data.read(recall_data.PLAIN)[0]


@pytest.fixture
def notes(me, plain):
    """Thirty short memories."""
    return [actions.remember(memory["text"], by=me, kind="general").memory for memory in plain.memories]


@pytest.fixture
def configure(me):
    def set_options(**options):
        Profile.objects.filter(pk=me.profile.pk).update(**options)
        me.profile.refresh_from_db()

    return set_options
