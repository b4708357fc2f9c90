"""Tells the model when a memory that bears on its work names a path that is gone."""

import time
from collections.abc import Sequence

from memories.past import missing_paths, reach
from memories.places.conversations import Context
from memories.prompt import framing, stamps
from memories.prompt.notices import Notices
from memories.prompt.stamps import Told
from memories.search.hits import Hit, Verdict
from memories.text.literals import paths_in

# For git, the first time and after a commit. Without its answer, the remark comes with a later recall.
PATIENCE_SECONDS = 0.15
MOST_MEMORIES, MOST_PATHS = 8, 3


def remark_on(hits: Sequence[Hit], context: Context, told: Told, news: Notices) -> None:
    """Sets `missing` on the hits, and adds a remark for each, also for one that is in context already."""
    workspace_id = context.workspace and context.workspace.pk
    own = (hit for hit in hits if hit.memory and workspace_id and hit.memory.workspace_id == workspace_id)
    naming = [hit for hit in own if (hit.text or hit.verdict == Verdict.SHOWN) and paths_in(hit.memory.text)]
    if not naming or (root := reach.checkout_of(context)) is None:
        return
    deadline = time.monotonic() + PATIENCE_SECONDS
    for hit in naming[:MOST_MEMORIES]:
        patience = max(deadline - time.monotonic(), 0)
        hit.missing = missing_paths.in_text(hit.memory.text, root, patience=patience)
        paths = [f"{path} (now {new})" if new else path for path, new in hit.missing.items()][:MOST_PATHS]
        note = f"(#{hit.number} may be out of date. This checkout no longer has: {', '.join(paths)})"
        if paths and told.get(key := f"paths:{hit.number}") != stamps.of_text(note):
            news.told[key] = stamps.of_text(note)
            news.remarks.append(framing.contained(" ".join(note.split())))
