"""English words as the keyword index knows them."""

import threading
from functools import lru_cache

import Stemmer

_stemmer = Stemmer.Stemmer("english", 0)
# A stemmer keeps state between calls.
_stemming = threading.Lock()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))
