from django.db import models
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.models.access import SharedQuerySet
from memories.models.profile import Profile, User


class WorkspaceQuerySet(SharedQuerySet["Workspace"]):
    pass


class Workspace(models.Model):
    """A project within a profile. Its keys say which folders belong to it; its name never does."""

    profile = models.ForeignKey(Profile, models.CASCADE, "workspaces", verbose_name=_("profile"))
    name = models.CharField(_("name"), max_length=limits.NAME_CHARS)
    aliases = models.JSONField(_("aliases"), default=list, blank=True)
    enabled = models.BooleanField(_("memory is on"), default=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    objects = WorkspaceQuerySet.as_manager()

    class Meta:
        ordering = ["name", "pk"]
        verbose_name = _("workspace")
        verbose_name_plural = _("workspaces")

    def __str__(self) -> str:
        return self.name


class WorkspaceKeyQuerySet(SharedQuerySet["WorkspaceKey"]):
    pass


class WorkspaceKey(models.Model):
    """A folder or git remote that leads to a workspace, in the form that places.py gives it."""

    profile = models.ForeignKey(Profile, models.CASCADE, "+", verbose_name=_("profile"))
    workspace = models.ForeignKey(Workspace, models.CASCADE, "keys", verbose_name=_("workspace"))
    value = models.TextField(_("folder or remote"))
    # What a folder's remote was, and for whom, tells a changed remote from another project at the same path.
    remote = models.TextField(_("remote"), blank=True)
    added_by = models.ForeignKey(User, models.SET_NULL, "+", null=True, verbose_name=_("added by"))

    objects = WorkspaceKeyQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["profile", "value"], name="one_workspace_per_key")]
        verbose_name = _("workspace key")
        verbose_name_plural = _("workspace keys")

    def __str__(self) -> str:
        return self.value.partition(":")[2]
