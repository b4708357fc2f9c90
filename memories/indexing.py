"""Ranks the memories in a scope by keywords."""

import numpy as np

from memories.models import Memory
from memories.ranking.index import Index
from memories.ranking.terms import terms
from memories.scope import Scope


def ranked(scope: Scope, query: str) -> list[tuple[int, float]]:
    rows = list(Memory.objects.within(scope))
    index = Index()
    index.add([terms("\n".join([m.title, m.text, *m.tags, *m.cues])) for m in rows])
    scores = index.keywords([terms(query[:4000])], np.ones(len(rows), bool))[0]
    return [(rows[row].number, float(scores[row])) for row in np.argsort(-scores) if scores[row] > 0]
