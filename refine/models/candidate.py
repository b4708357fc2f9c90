from functools import cached_property
from typing import TYPE_CHECKING, Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories.models import Job, PersonaFile, Profile, User
from memories.models.access import PrivateQuerySet
from memories.models.actors import Actor
from memories.models.turn import MODEL_NAME_CHARS

if TYPE_CHECKING:
    from refine.checks.report import Report


class CandidateQuerySet(PrivateQuerySet["Candidate"]):
    def of(self, by: Actor) -> Self:
        return self.filter(profile=by.profile, user=by.user)

    def written(self) -> Self:
        return self.exclude(text="")

    def unwritten(self) -> Self:
        return self.filter(text="")


class Candidate(models.Model):
    """One refined version of a draft. It has no text until its job has finished."""

    class Depth(models.TextChoices):
        BALANCED = "balanced", _("Balanced")
        DETAILED = "detailed", _("Detailed")
        COMPACT = "compact", _("Compact")

    profile = models.ForeignKey(Profile, models.CASCADE, "candidates", verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    # Blank when the draft came from the command line.
    file_name = models.CharField(_("persona file"), max_length=10, choices=PersonaFile.Name, blank=True)
    draft = models.TextField(_("draft"))
    variant = models.PositiveIntegerField(_("version"))
    depth = models.CharField(_("depth"), max_length=10, choices=Depth)
    job = models.OneToOneField(
        Job, models.SET_NULL, related_name="candidate", null=True, verbose_name=_("job")
    )
    text = models.TextField(_("text"), blank=True)
    cut_off = models.BooleanField(_("cut off"), default=False)
    model = models.CharField(_("model"), max_length=MODEL_NAME_CHARS, blank=True)
    seconds = models.FloatField(_("time taken (seconds)"), default=0)
    closed = models.BooleanField(_("closed"), default=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = CandidateQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("refine candidate")
        verbose_name_plural = _("refine candidates")

    def __str__(self) -> str:
        # No words of the draft: the admin copies this to its own log, which erasing does not reach.
        return f"#{self.pk} (v{self.variant})"

    def versions(self) -> CandidateQuerySet:
        """All that its user has had written from the same draft."""
        same = {"profile": self.profile_id, "user": self.user_id, "file_name": self.file_name}
        return Candidate.objects.filter(draft=self.draft, **same).written()

    @cached_property
    def report(self) -> "Report":
        # The checks compile many patterns, which other commands should not wait for.
        from refine.checks.report import check

        return check(self.draft, self.text)
