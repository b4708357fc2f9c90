import math

import pytest
from django.conf import settings as django_settings

from memories import actions, conversations
from memories.embedder import files
from memories.embedder.encoder import Encoder
from memories.finding import index_upkeep, indexing
from memories.finding.embedding import runtime
from memories.injecting import recall
from memories.models import Profile, Section
from memories.places import Place
from tests.benchmarks import recall_data


def choice_for(actor, message, about=()):
    return recall.Preview(conversations.find(Place(), by=actor), Section(), about).of(message)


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
        assert index_upkeep.tend(indexing.index_of(me.profile), runtime.encoder, seconds=math.inf)

    return embed_all


@pytest.fixture(params=["keywords", "meaning"])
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
