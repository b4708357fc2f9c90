"""This app's part in erasing a memory."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memories.store.erasure_plan import Plan


def remove_echoes(plan: "Plan", **signal: object) -> None:
    profile = plan.by.profile
    # A candidate goes whole, since it may say the same again in the model's words.
    candidates = profile.candidates.all()
    candidates.filter(pk__in=plan.holding(candidates, "draft") + plan.holding(candidates, "text")).delete()
    # A provider's complaint may quote the request.
    for rows in (profile.model_calls.all(), profile.jobs.all()):
        rows.filter(pk__in=plan.holding(rows, "error")).update(error="")
