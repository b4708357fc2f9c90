import uuid
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memories import limits
from memories.models.access import PrivateQuerySet
from memories.models.memory import Memory
from memories.models.profile import Profile, User
from memories.models.workspace import Workspace


class SectionQuerySet(PrivateQuerySet["Section"]):
    pass


class Section(models.Model):
    """A stored system-prompt text. A member's conversations that start from the same text share one."""

    id = models.CharField(primary_key=True, max_length=32)
    profile = models.ForeignKey(Profile, models.CASCADE, "sections", verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    text = models.TextField(_("text"), blank=True)
    # What the text was made from (section.Parts), so that one memory can be taken out again.
    parts = models.JSONField(default=dict)
    # What the text tells the model (notices.Told), and the profile's revision and the workspace back then.
    told = models.JSONField(default=dict)
    revision = models.PositiveBigIntegerField(_("revision"), default=0)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, "+", null=True, verbose_name=_("workspace"))
    memories = models.ManyToManyField(Memory, related_name="sections", verbose_name=_("memories"))
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = SectionQuerySet.as_manager()

    class Meta:
        verbose_name = _("section")
        verbose_name_plural = _("sections")

    def __str__(self) -> str:
        return self.id


class ConversationQuerySet(PrivateQuerySet["Conversation"]):
    pass


class Conversation(models.Model):
    """One DSH session of one member."""

    profile = models.ForeignKey(
        Profile, models.CASCADE, "conversations", db_index=False, verbose_name=_("profile")
    )
    user = models.ForeignKey(User, models.CASCADE, "conversations", verbose_name=_("user"))
    session = models.CharField(_("session"), max_length=limits.SESSION_CHARS)
    # DSH's creation time in epoch milliseconds, since session ids repeat. 0 when the caller gave none.
    session_created = models.PositiveBigIntegerField(default=0, editable=False)
    cwd = models.TextField(_("folder"), blank=True)
    workspace = models.ForeignKey(
        Workspace, models.SET_NULL, "conversations", null=True, blank=True, verbose_name=_("workspace")
    )
    # A person chose the workspace, so it no longer follows the folder.
    bound = models.BooleanField(_("bound by a person"), default=False)
    parent = models.ForeignKey("self", models.SET_NULL, "+", null=True, blank=True, verbose_name=_("parent"))
    subagent = models.BooleanField(_("subagent"), default=False)
    section = models.ForeignKey(
        Section, models.SET_NULL, "conversations", null=True, blank=True, verbose_name=_("section")
    )
    # Masked and shortened. A short follow-up is ranked together with it.
    last_message = models.TextField(_("last message"), blank=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    active_at = models.DateTimeField(_("last active"), default=timezone.now)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["profile", "user", "session", "session_created", "cwd"], name="one_conversation"
            )
        ]
        indexes = [models.Index(fields=["profile", "user", "active_at"], name="conversation_by_activity")]
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")

    def __str__(self) -> str:
        return self.session


def new_uid() -> str:
    return uuid.uuid4().hex


class RecallQuerySet(PrivateQuerySet["Recall"]):
    def of_messages(self) -> Self:
        return self.filter(by_tool=False, by_step=False)


class Recall(models.Model):
    """What one message or tool call brought to the model, and why."""

    # Known before the row is written, so that an answer never has to wait for the write lock.
    uid = models.CharField(max_length=32, default=new_uid, unique=True, editable=False)
    profile = models.ForeignKey(Profile, models.CASCADE, "recalls", db_index=False, verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", db_index=False, verbose_name=_("user"))
    conversation = models.ForeignKey(Conversation, models.CASCADE, "recalls", verbose_name=_("conversation"))
    turn_number = models.PositiveIntegerField(_("turn"), null=True)
    by_tool = models.BooleanField(_("by a tool"), default=False)
    # A tool call's path, command or error brought it. The message is then that command or path.
    by_step = models.BooleanField(_("during a turn"), default=False)
    # A guard held that call.
    held = models.BooleanField(_("held by a guard"), default=False)
    # Masked and shortened.
    message = models.TextField(_("message"), blank=True)
    memories = models.ManyToManyField(Memory, related_name="recalls", verbose_name=_("memories"))
    # What it told the model (notices.Told).
    told = models.JSONField(default=dict)
    # The ids of the past work that it quoted, and the characters that it left for later steps.
    excerpts = models.JSONField(default=list)
    excerpt_room = models.PositiveIntegerField(null=True, editable=False)
    size = models.PositiveIntegerField(_("bytes"), default=0)
    trace = models.JSONField(_("trace"), default=dict)
    at = models.DateTimeField(_("time"), default=timezone.now)

    objects = RecallQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["profile", "at"], name="recall_by_time")]
        verbose_name = _("recall")
        verbose_name_plural = _("recalls")

    def __str__(self) -> str:
        return self.uid[:8]


class DismissalQuerySet(PrivateQuerySet["Dismissal"]):
    pass


class Dismissal(models.Model):
    """A member's word that a memory, a turn or a commit does not help with messages like this one."""

    profile = models.ForeignKey(Profile, models.CASCADE, "dismissals", verbose_name=_("profile"))
    user = models.ForeignKey(User, models.CASCADE, "+", verbose_name=_("user"))
    memory = models.ForeignKey(Memory, models.CASCADE, "dismissals", null=True, verbose_name=_("memory"))
    turn = models.ForeignKey("Turn", models.CASCADE, "dismissals", null=True, verbose_name=_("turn"))
    # The commit's key in the ledger, which is a hash of its message.
    commit = models.CharField(max_length=64, blank=True, editable=False)
    message = models.TextField(_("message"))
    at = models.DateTimeField(_("time"), default=timezone.now)

    objects = DismissalQuerySet.as_manager()

    class Meta:
        verbose_name = _("unhelpful recall")
        verbose_name_plural = _("unhelpful recalls")

    def __str__(self) -> str:
        return str(self.memory or self.turn or self.commit)
