"""English words as the keyword index knows them."""

import threading
from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any anything are aren as at be because been before being both but
    by can cannot could couldn d did didn do does doesn doing don each either else etc for from had has hasn
    have haven having he her here hers him his how i if in into is isn it its itself just let ll m may me
    might more most much must my myself no nor not now of on once only onto or other our ours please re really
    s shall she should shouldn so some something such t than that the their theirs them then there these they
    this those though to too us ve very was wasn we were weren what when where whether which while who whom
    whose why will with won would wouldn yet you your yours
    """.split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)
# A stemmer keeps state between calls.
_stemming = threading.Lock()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))
