"""Finding the texts that bear on a message. Nothing here knows Django; docs/recall.md has the method."""

import os

# The matrices here are small. numpy's thread pool would only spin, and take memory for every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
