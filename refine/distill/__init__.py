"""Turns to proposals: `batches` picks what to send, `transcript` words it, `claims` checks the reply."""

from refine.distill.task import estimate, latest, run, start

__all__ = ["estimate", "latest", "run", "start"]
