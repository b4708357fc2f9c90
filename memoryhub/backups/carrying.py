"""What a restore must not undo: erasures, who has access, and the numbers that have been used."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.db.models import Value
from django.db.models.functions import Concat
from django.utils import timezone

from memories.models import Memory, Profile, RemovedTurn, Role, State, Token, Turn, User
from memories.models.actors import Actor
from memories.store import erasing
from memories.store.history import in_batches, locked
from memoryhub.backups import store

Row = dict[str, Any]

ACCOUNT_FIELDS = ("username", "password", "is_active", "is_staff", "is_superuser")


@dataclass(frozen=True)
class Later:
    """Rows of the database that is being replaced. Plain SQL, since it may be damaged or not yet migrated."""

    profiles: list[Row]
    tombstones: list[Row]
    users: list[Row]
    memberships: list[Row]
    tokens: list[Row]
    sequences: list[Row]
    removed_turns: list[Row]

    @classmethod
    def read(cls, path: Path) -> Self:
        with closing(store.read(path)) as database:
            database.row_factory = sqlite3.Row

            def rows(table: str) -> list[Row]:
                return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]

            return cls(
                profiles=rows("memories_profile"),
                tombstones=rows("memories_tombstone"),
                users=rows("memories_user"),
                memberships=rows("memories_membership"),
                tokens=rows("memories_token"),
                sequences=rows("sqlite_sequence"),
                removed_turns=rows("memories_removedturn"),
            )


@transaction.atomic
def carry_over(later: Later | None) -> int:
    """Applies them to the connected database. Returns how many memories it erased again."""
    # A browser that was signed out, or a link that was used, must not work again.
    Session.objects.all().delete()
    restored = {profile.uid.hex: profile for profile in Profile.objects.all()}
    shared = [row for row in later.profiles if row["uid"] in restored] if later else []
    if later is None or not shared:
        # Another hub's backup, as when moving to a new computer.
        return 0
    _carry_sequences(later)
    users = _carry_users(later)
    erased = 0
    for row in shared:
        profile = restored.pop(row["uid"])
        profile.revision = max(profile.revision, row["revision"]) + 1
        profile.last_number = max(profile.last_number, row["last_number"])
        profile.save()
        _carry_members(profile, _of(row, later.memberships), users, later.tokens)
        _carry_removed_turns(profile, _of(row, later.removed_turns), users)
        erased += _carry_erasures(profile, _of(row, later.tombstones))
    # A profile that was deleted comes back, but its tokens died with it.
    dead = Token.objects.filter(membership__profile__in=restored.values(), revoked_at=None)
    dead.update(revoked_at=timezone.now())
    return erased


def _of(profile: Row, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["profile_id"] == profile["id"]]


def _carry_sequences(later: Later) -> None:
    with connection.cursor() as cursor:
        for row in later.sequences:
            cursor.execute("UPDATE sqlite_sequence SET seq = MAX(seq, %(seq)s) WHERE name = %(name)s", row)


def _carry_users(later: Later) -> dict[int, User]:
    """By their later ids. Whoever has since been deleted stays locked out."""
    # A name can change, and pass to someone else. The moment of joining cannot.
    by_joining = {user.date_joined: user for user in User.objects.all()}
    matched = {row["id"]: by_joining.pop(_time(row["date_joined"]), None) for row in later.users}
    by_name = {user.username: user for user in by_joining.values()}
    User.objects.update(is_active=False)
    # Frees the names for those who have them now. No real name has a space.
    taken = User.objects.filter(username__in=[row["username"] for row in later.users])
    taken.update(username=Concat(Value(" "), "username"))
    users = {}
    for row in later.users:
        user = matched[row["id"]] or by_name.get(row["username"]) or User()
        user.date_joined = _time(row["date_joined"])
        for name in ACCOUNT_FIELDS:
            setattr(user, name, row[name])
        user.save()
        users[row["id"]] = user
    return users


def _carry_members(profile: Profile, rows: list[Row], users: dict[int, User], tokens: list[Row]) -> None:
    """Members and tokens become exactly the later ones, so a DSH connected since the backup still works."""
    profile.memberships.all().delete()
    for row in rows:
        membership = profile.memberships.create(user=users[row["user_id"]], role=row["role"])
        for token in (token for token in tokens if token["membership_id"] == row["id"]):
            created = membership.tokens.create(name=token["name"], digest=token["digest"])
            times = {name: _time(token[name]) for name in ("created_at", "last_used_at", "revoked_at")}
            Token.objects.filter(pk=created.pk).update(**times)


def _carry_removed_turns(profile: Profile, rows: list[Row], users: dict[int, User]) -> None:
    removed = {
        (users[row["user_id"]].pk, row["session"], row["session_created"], row["number"]) for row in rows
    }
    turns = profile.turns.values_list(
        "pk", "user", "conversation__session", "conversation__session_created", "number"
    )
    keys = [turn[0] for turn in turns if turn[1:] in removed]
    for batch in in_batches(Turn.objects.all(), keys):
        batch.remove()
    marks = [
        RemovedTurn(profile=profile, user_id=user, session=session, session_created=created, number=number)
        for user, session, created, number in removed
    ]
    RemovedTurn.objects.bulk_create(marks, ignore_conflicts=True)


def _carry_erasures(profile: Profile, rows: list[Row]) -> int:
    # The tombstones that came with another profile's export all have the number 0, and their keys differ.
    known = set(profile.tombstones.values_list("number", "import_key"))
    erased = 0
    for row in (row for row in rows if (row["number"], row["import_key"]) not in known):
        if memory := profile.memories.filter(number=row["number"]).first():
            _erase(memory)
            erased += 1
        with locked(profile) as revision:
            tombstone, _ = profile.tombstones.get_or_create(
                number=row["number"], import_key=row["import_key"], defaults={"revision": revision}
            )
            tombstone.fingerprints = sorted({*tombstone.fingerprints, *json.loads(row["fingerprints"])})
            tombstone.marks = sorted({*tombstone.marks, *json.loads(row.get("marks", "[]"))})
            tombstone.erased_at = _time(row["erased_at"])
            tombstone.save()
    return erased


def _erase(memory: Memory) -> None:
    Memory.objects.filter(pk=memory.pk).update(state=State.TRASHED)
    erasing.erase(memory, by=Actor(memory.owner or User.objects.earliest("pk"), memory.profile, Role.OWNER))


def _time(stored: str | None) -> Any:
    return stored and datetime.fromisoformat(stored).replace(tzinfo=UTC)
