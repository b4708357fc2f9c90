"""The ways in which a model call fails, each with a name and a sentence that says what to do."""

import re

from django.db import models
from django.utils.translation import gettext_lazy as _

from memories.errors import Refusal
from memories.models import Job
from memories.text.masking import masked_start

DETAIL_CHARS = 300
_CONTEXT_FULL = re.compile(r"context.(?:length|window|size)|too (?:long|many tokens)", re.IGNORECASE)


class Failure(models.TextChoices):
    NO_MODEL = (
        "NO_MODEL",
        _(
            "No chat model is available. Start DSH to lend its model, add a model route in the settings, "
            "or set MEMORYHUB_LLM_URL and MEMORYHUB_LLM_MODEL."
        ),
    )
    CAP = "CAP", _("This call could pass today's spending cap. Raise it in the settings, or wait a day.")
    TIMEOUT = "TIMEOUT", _("The model did not finish in time.")
    UNREACHABLE = "UNREACHABLE", _("The model could not be reached. Check the route and the network.")
    AUTH = "AUTH", _("The provider refused the API key.")
    BALANCE = "BALANCE", _("The provider's account has run out of credit.")
    RATE_LIMIT = "RATE_LIMIT", _("The provider is limiting requests. Try again shortly.")
    UNAVAILABLE = "UNAVAILABLE", _("The provider failed or is overloaded. Try again shortly.")
    BAD_REQUEST = "BAD_REQUEST", _("The provider refused the request. Check the model's name and the URL.")
    TOO_LONG = "TOO_LONG", _("The request is longer than this model accepts.")
    FILTERED = "FILTERED", _("The provider's content filter refused the text.")
    EMPTY = "EMPTY", _("The model answered with nothing.")
    CUT_OFF = "CUT_OFF", _("The model's reply was cut off.")
    BAD_REPLY = "BAD_REPLY", _("The reply was not in the form that was asked for.")


class ModelError(Refusal):
    status = 424

    def __init__(self, failure: Failure, detail: str = "") -> None:
        self.detail = " ".join(masked_start(detail, DETAIL_CHARS).split())
        super().__init__(_sentence(failure, self.detail), code=failure.value)


def from_status(status: int, message: str) -> Failure:
    """Names an HTTP error, from an endpoint of ours or passed on by DSH."""
    # OpenAI says this with a 429.
    if status == 402 or "insufficient_quota" in message:
        return Failure.BALANCE
    if status in (401, 403):
        return Failure.AUTH
    if status == 429:
        return Failure.RATE_LIMIT
    if status == 413 or _CONTEXT_FULL.search(message):
        return Failure.TOO_LONG
    if status == 408 or status >= 500:
        return Failure.UNAVAILABLE
    if "content_filter" in message or "Content Exists Risk" in message:
        return Failure.FILTERED
    return Failure.BAD_REQUEST


def explain(job: Job) -> str:
    """Why a job failed, in the reader's language. A worker wrote its error in English."""
    if job.error_code not in Failure.values:
        return job.error
    return _sentence(Failure(job.error_code), job.error.partition(" (")[2].removesuffix(")"))


def _sentence(failure: Failure, detail: str) -> str:
    return f"{failure.label} ({detail})" if detail else str(failure.label)
