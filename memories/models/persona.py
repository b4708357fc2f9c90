from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from memories.models.access import SharedQuerySet
from memories.models.profile import Profile


class PersonaFileQuerySet(SharedQuerySet["PersonaFile"]):
    def written(self) -> Self:
        return self.exclude(text="")


class PersonaFile(models.Model):
    """Free text that every conversation of the profile gets, literally. A profile always has all three."""

    class Name(models.TextChoices):
        NOTE = "note", _("Note")
        PERSONA = "persona", _("Persona")
        RULES = "rules", _("Rules")

    profile = models.ForeignKey(Profile, models.CASCADE, "persona_files", verbose_name=_("profile"))
    name = models.CharField(_("name"), max_length=10, choices=Name)
    text = models.TextField(_("text"), blank=True)
    revision = models.PositiveBigIntegerField(_("revision"), default=0)
    updated_at = models.DateTimeField(_("updated"), null=True)

    objects = PersonaFileQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["profile", "name"], name="one_persona_file")]
        verbose_name = _("persona file")
        verbose_name_plural = _("persona files")

    def __str__(self) -> str:
        return self.name
