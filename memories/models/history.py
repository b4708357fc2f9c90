from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models.access import SharedQuerySet
from memories.models.memory import Memory, Source
from memories.models.persona import PersonaFile
from memories.models.profile import Profile, User


class RevisionQuerySet(SharedQuerySet["Revision"]):
    def visible_to(self, user: User) -> Self:
        # A join would read every memory in order to count.
        hidden = Memory.objects.filter(owner__isnull=False).exclude(owner=user)
        return super().visible_to(user).open_to(user).exclude(memory__in=hidden)

    def open_to(self, user: User) -> Self:
        """For the history of a memory that the user may see."""
        return self.filter(Q(private=False) | Q(user=user))


class Revision(models.Model):
    """One change to a memory or a persona file. Those with the same number are undone together."""

    class Action(models.TextChoices):
        CREATED = "created", _("Created")
        EDITED = "edited", _("Edited")
        PROPOSED = "proposed", _("Proposed")
        ACCEPTED = "approved", _("Accepted")
        REJECTED = "rejected", _("Rejected")
        REPLACED = "replaced", _("Replaced")
        TRASHED = "trashed", _("Moved to the trash")
        RESTORED = "restored", _("Restored")
        REVERTED = "reverted", _("Reverted")
        IMPORTED = "imported", _("Imported")

    profile = models.ForeignKey(
        Profile, models.CASCADE, "revisions", db_index=False, verbose_name=_("profile")
    )
    number = models.PositiveBigIntegerField(_("revision"))
    memory = models.ForeignKey(Memory, models.CASCADE, "revisions", null=True, verbose_name=_("memory"))
    persona_file = models.ForeignKey(
        PersonaFile, models.CASCADE, "revisions", null=True, verbose_name=_("persona file")
    )
    action = models.CharField(_("action"), max_length=10, choices=Action)
    user = models.ForeignKey(User, models.SET_NULL, "+", null=True, verbose_name=_("user"))
    source = models.CharField(_("source"), max_length=10, choices=Source)
    # Snapshots of the fields that history.py tracks. There is no `before` for something new.
    before = models.JSONField(_("before"), null=True)
    after = models.JSONField(_("after"))
    # Whether this altered what every conversation is told.
    always_on = models.BooleanField(_("always on"), default=False)
    # Only its user sees it, even once the memory is shared.
    private = models.BooleanField(default=False, editable=False)
    at = models.DateTimeField(_("time"), default=timezone.now)

    objects = RevisionQuerySet.as_manager()

    class Meta:
        ordering = ["-number", "-pk"]
        indexes = [
            models.Index(fields=["profile", "number"], name="revision_by_number"),
            models.Index(
                fields=["profile", "number"], condition=Q(always_on=True), name="revision_always_on"
            ),
        ]
        verbose_name = _("revision")
        verbose_name_plural = _("history")

    def __str__(self) -> str:
        return f"r{self.number}"


class TombstoneQuerySet(SharedQuerySet["Tombstone"]):
    pass


class Tombstone(models.Model):
    """What remains of an erased memory: enough for an index to drop it and an import to skip it."""

    profile = models.ForeignKey(
        Profile, models.CASCADE, "tombstones", db_index=False, verbose_name=_("profile")
    )
    number = models.PositiveIntegerField(_("number"))
    revision = models.PositiveBigIntegerField(_("revision"))
    # One for each text that the memory ever had.
    fingerprints = models.JSONField(default=list)
    # What keeps its words out of past work; see text/marks.py.
    marks = models.JSONField(default=list)
    import_key = models.CharField(max_length=64, blank=True)
    erased_at = models.DateTimeField(_("erased"), default=timezone.now)

    objects = TombstoneQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["profile", "revision"], name="tombstone_by_revision")]
        verbose_name = _("erased memory")
        verbose_name_plural = _("erased memories")

    def __str__(self) -> str:
        return f"#{self.number}"
