"""Finds the conversations that a bundle names, and creates them once something needs them."""

from collections import defaultdict
from contextlib import suppress
from itertools import count

from django.utils import timezone
from django.utils.translation import gettext as _

from memories import limits
from memories.errors import Invalid
from memories.models import Conversation
from memories.models.actors import Actor
from memories.places.conversations import may_be
from memories.text.normalizing import storable
from memories.text.sizes import byte_size
from memoryhub.transfer.loading.workspaces import Workspaces
from memoryhub.transfer.records import Bundle, ConversationRecord, Ref


class Conversations:
    """In a dry run, what would be created exists only here, under a negative primary key."""

    def __init__(self, by: Actor, workspaces: Workspaces, *, dry_run: bool) -> None:
        self.by, self.workspaces, self.dry_run = by, workspaces, dry_run
        self.made_up_keys = count(-1, -1)
        self.by_session: defaultdict[str, list[Conversation]] = defaultdict(list)
        for conversation in by.profile.conversations.filter(user=by.user).defer("last_message"):
            self.by_session[conversation.session].append(conversation)

    def begin(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.by_ref: dict[Ref, Conversation] = {}
        # What an export lists as two stays two, however alike they are.
        self.claimed: set[Conversation] = set()

    def ensure_all(self) -> None:
        for ref in self.bundle.conversations:
            # The turns of one that cannot be stored are reported when their time comes.
            with suppress(Invalid):
                self.ensure(ref)

    def find(self, ref: Ref | None) -> Conversation | None:
        if ref is None or ref not in self.bundle.conversations:
            return None
        if ref not in self.by_ref:
            record = self.bundle.conversations[ref]
            same_id = self.by_session[storable(record.session)]
            exact = [c for c in same_id if (c.session_created, c.cwd) == (record.session_created, record.cwd)]
            free = (c for c in same_id if c not in self.claimed)
            if not (matches := exact or [c for c in free if may_be(c, record.session_created, record.cwd)]):
                return None
            self.by_ref[ref] = matches[-1]
        return self.by_ref[ref]

    def ensure(self, ref: Ref | None) -> Conversation | None:
        if ref is None or ref not in self.bundle.conversations:
            return None
        return self.find(ref) or self._create(self.bundle.conversations[ref])

    def _create(self, record: ConversationRecord) -> Conversation:
        profile, session, cwd = self.by.profile, storable(record.session), storable(record.cwd)
        if len(session) > limits.SESSION_CHARS or byte_size(cwd) > limits.PATH_BYTES:
            raise Invalid(_("The id or folder of its session is too long."))
        identity = {"user": self.by.user, "session": session, "session_created": record.session_created}
        fields = {
            "workspace": None if record.workspace is None else self.workspaces.ensure(record.workspace),
            "parent": self.find(record.parent),
            "bound": record.bound,
            "subagent": record.subagent,
            "started_at": record.started_at or timezone.now(),
            "active_at": record.active_at or record.started_at or timezone.now(),
        }
        if self.dry_run:
            pk = next(self.made_up_keys)
            conversation = Conversation(pk=pk, profile=profile, cwd=cwd, **identity, **fields)
        else:
            conversation, _new = profile.conversations.get_or_create(defaults=fields, cwd=cwd, **identity)
        self.by_session[session].append(conversation)
        self.by_ref[record.id] = conversation
        if self.bundle.is_export:
            self.claimed.add(conversation)
        return conversation
