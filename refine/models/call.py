from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models import Job, Profile, User
from memories.models.access import PrivateQuerySet
from memories.models.turn import MODEL_NAME_CHARS
from refine.errors import Failure
from refine.models.route import Purpose


class ModelCallQuerySet(PrivateQuerySet["ModelCall"]):
    def tokens(self) -> int:
        return int(self.aggregate(spent=models.Sum("tokens", default=0))["spent"])


class ModelCall(models.Model):
    """One line of the spending ledger. For a call that DSH makes for us, it is the mailbox too."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting for DSH")
        RUNNING = "running", _("Running")
        DONE = "done", _("Finished")
        FAILED = "failed", _("Failed")

    profile = models.ForeignKey(
        Profile, models.CASCADE, "model_calls", db_index=False, verbose_name=_("profile")
    )
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    job = models.ForeignKey(Job, models.SET_NULL, "model_calls", null=True, verbose_name=_("job"))
    purpose = models.CharField(_("used for"), max_length=10, choices=Purpose)
    # A DSH provider's id, or an endpoint's host.
    provider = models.CharField(_("provider"), max_length=MODEL_NAME_CHARS)
    model = models.CharField(_("model"), max_length=MODEL_NAME_CHARS)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.RUNNING)
    # What counts against the cap: the most that the call could use, until its real use is known.
    tokens = models.PositiveIntegerField(_("tokens"), default=0)
    error_code = models.CharField(_("error code"), max_length=20, choices=Failure, blank=True)
    error = models.TextField(_("error"), blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    deadline = models.DateTimeField(_("deadline"))
    finished_at = models.DateTimeField(_("finished"), null=True)

    # The question until a bridge takes it, then the answer until the caller has read it.
    mail = models.JSONField(null=True, editable=False)
    heard_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = ModelCallQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["profile", "created_at"], name="call_by_time"),
            models.Index(fields=["profile", "user", "state"], name="call_by_state"),
            models.Index(fields=["deadline"], condition=models.Q(finished_at=None), name="call_open"),
        ]
        verbose_name = _("model call")
        verbose_name_plural = _("model calls")

    def __str__(self) -> str:
        return f"{self.model} #{self.pk}"


class BridgeQuerySet(PrivateQuerySet["Bridge"]):
    def online(self) -> Self:
        return self.filter(seen_at__gt=timezone.now() - 2 * Bridge.NOTED_EVERY)


class Bridge(models.Model):
    """A member's DSH, known by its default model, and when it last offered to make calls."""

    NOTED_EVERY = timedelta(seconds=30)

    profile = models.ForeignKey(Profile, models.CASCADE, "bridges", db_index=False, verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    provider = models.CharField(_("provider"), max_length=MODEL_NAME_CHARS, blank=True)
    model = models.CharField(_("model"), max_length=MODEL_NAME_CHARS, blank=True)
    seen_at = models.DateTimeField(_("last seen"), default=timezone.now)

    objects = BridgeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["profile", "user", "provider", "model"], name="one_bridge")
        ]
        verbose_name = _("DSH bridge")
        verbose_name_plural = _("DSH bridges")

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"
