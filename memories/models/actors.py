from dataclasses import dataclass, replace
from typing import Self

from django.utils.translation import gettext as _

from memories.errors import Forbidden, NotFound
from memories.models import Membership, Profile, Role, Source, User


@dataclass(frozen=True)
class Actor:
    """A member acting in one profile, in person or through something that works for them."""

    user: User
    profile: Profile
    role: str
    source: str = Source.USER

    @classmethod
    def of(cls, user: User, profile: Profile, source: str = Source.USER) -> Self:
        membership = Membership.objects.filter(user=user, profile=profile).first()
        if membership is None:
            raise NotFound(_("You are not a member of this profile."))
        return cls(user, profile, membership.role, source)

    def through(self, source: str) -> Self:
        return replace(self, source=source)

    @property
    def is_person(self) -> bool:
        return self.source in (Source.USER, Source.IMPORT)

    @property
    def can_edit(self) -> bool:
        return self.role != Role.VIEWER

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    def require_editor(self) -> None:
        if not self.can_edit:
            raise Forbidden(_("You can read this profile but not change it."), code="read_only")

    def require_owner(self) -> None:
        if not self.is_owner:
            raise Forbidden(_("Only an owner of this profile can do that."))

    def require_person(self) -> None:
        if not self.is_person:
            raise Forbidden(_("Only a person can do that."))
