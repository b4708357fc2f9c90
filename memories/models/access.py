"""The two access rules that most tables share. Being a superuser widens neither."""

from typing import TYPE_CHECKING, Self, TypeVar

from django.db import models

if TYPE_CHECKING:
    from memories.models.profile import User

Row = TypeVar("Row", bound=models.Model)


class SharedQuerySet(models.QuerySet[Row]):
    """Rows that every member of their profile may see."""

    def visible_to(self, user: "User") -> Self:
        return self.filter(profile__in=user.memberships.values("profile"))


class PrivateQuerySet(SharedQuerySet[Row]):
    """Rows that only their own user may see, and only while a member."""

    def visible_to(self, user: "User") -> Self:
        return super().visible_to(user).filter(user=user)
