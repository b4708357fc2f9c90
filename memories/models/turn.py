from typing import Any, Self

from django.db import models, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.models.access import PrivateQuerySet
from memories.models.conversation import Conversation
from memories.models.memory import Memory
from memories.models.profile import Profile, User
from memories.models.workspace import Workspace

MODEL_NAME_CHARS = 200


class TurnQuerySet(PrivateQuerySet["Turn"]):
    def waiting(self) -> Self:
        return self.filter(distilled_at=None)

    @transaction.atomic
    def remove(self) -> None:
        """Deletes them for good: neither the bridge nor an import can bring them back."""
        names = {"session": F("conversation__session"), "session_created": F("conversation__session_created")}
        rows: list[Any] = list(self.values("pk", "profile_id", "user_id", "number", **names))
        keys = [row.pop("pk") for row in rows]
        # The index of past work is then listed again, and drops them.
        Workspace.objects.filter(pk__in=self.values("conversation__workspace")).update(
            arrivals=F("arrivals") + 1
        )
        RemovedTurn.objects.bulk_create([RemovedTurn(**row) for row in rows], ignore_conflicts=True)
        # SQLite limits the number of values in a query.
        for start in range(0, len(keys), 500):
            Turn.objects.filter(pk__in=keys[start : start + 500]).only("pk").delete()


class Turn(models.Model):
    """One finished exchange, masked. An agent gets it only through past/trust.py."""

    profile = models.ForeignKey(Profile, models.CASCADE, "turns", db_index=False, verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, "turns", db_index=False, verbose_name=_("conversation")
    )
    number = models.PositiveIntegerField(_("number"))
    at = models.DateTimeField(_("time"), default=timezone.now)
    # [{"role": "user" | "assistant" | "tool", "text": …}]. An import's "log" has no known speaker.
    messages = models.JSONField(_("messages"), default=list)
    # The same words as plain text, because a database cannot search inside escaped JSON.
    text = models.TextField(_("text"), editable=False)
    provider = models.CharField(_("provider"), max_length=MODEL_NAME_CHARS, blank=True)
    model = models.CharField(_("model"), max_length=MODEL_NAME_CHARS, blank=True)
    distilled_at = models.DateTimeField(_("distilled"), null=True, blank=True)
    # Runs in which the model could make nothing of it. Such a turn goes to the back of the line.
    failures = models.PositiveIntegerField(_("failed runs"), default=0)
    # It was taken off the record, which holds even once the turn that said so is gone.
    withheld = models.BooleanField(default=False, editable=False)

    objects = TurnQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="one_turn")]
        indexes = [
            models.Index(fields=["profile", "user", "at"], name="turn_by_time"),
            models.Index(
                fields=["profile", "user", "at"], condition=models.Q(distilled_at=None), name="turn_waiting"
            ),
        ]
        verbose_name = _("turn")
        verbose_name_plural = _("turns")

    def __str__(self) -> str:
        return f"{self.conversation} #{self.number}"

    @property
    def said_by_user(self) -> list[str]:
        return [message["text"] for message in self.messages if message["role"] == "user"]


class RemovedTurnQuerySet(PrivateQuerySet["RemovedTurn"]):
    pass


class RemovedTurn(models.Model):
    """What remains of an archived or deleted turn, so that no late delivery or import brings it back."""

    profile = models.ForeignKey(
        Profile, models.CASCADE, "removed_turns", db_index=False, verbose_name=_("profile")
    )
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    # As in Conversation, which may be gone.
    session = models.CharField(_("session"), max_length=limits.SESSION_CHARS)
    session_created = models.PositiveBigIntegerField(default=0, editable=False)
    number = models.PositiveIntegerField(_("number"))

    objects = RemovedTurnQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["profile", "user", "session", "session_created", "number"], name="one_removed_turn"
            )
        ]
        verbose_name = _("removed turn")
        verbose_name_plural = _("removed turns")

    def __str__(self) -> str:
        return f"{self.session} #{self.number}"


class EvidenceQuerySet(PrivateQuerySet["Evidence"]):
    pass


class Evidence(models.Model):
    """A quote that backs a memory. It stays its speaker's even when the memory is shared."""

    profile = models.ForeignKey(Profile, models.CASCADE, "+", verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    memory = models.ForeignKey(Memory, models.CASCADE, "evidence", verbose_name=_("memory"))
    turn = models.ForeignKey(Turn, models.SET_NULL, "evidence", null=True, blank=True, verbose_name=_("turn"))
    role = models.CharField(_("speaker"), max_length=10, default="user")
    quote = models.TextField(_("quote"))
    said_at = models.DateTimeField(_("time"), default=timezone.now)
    # A person made the memory from an excerpt that held this turn or commit.
    kept = models.BooleanField(default=False, editable=False)
    # The memory that brought it along in a merge, and takes it back if the merge is undone.
    lent_by = models.ForeignKey(Memory, models.CASCADE, "lent_evidence", null=True, editable=False)

    objects = EvidenceQuerySet.as_manager()

    class Meta:
        ordering = ["said_at"]
        constraints = [models.UniqueConstraint(fields=["memory", "turn"], name="one_quote_per_turn")]
        verbose_name = _("quote")
        verbose_name_plural = _("evidence")

    def __str__(self) -> str:
        return str(self.memory)
