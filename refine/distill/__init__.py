"""Turns to proposals: `batches` picks what to send, `transcript` words it, `verification` checks it."""

from refine.distill.task import estimate, latest, run, start

__all__ = ["estimate", "latest", "run", "start"]
