"""Django admin under the same rules as every other interface: members only, and writes through actions."""

from collections.abc import Callable
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from memories.actors import Actor
from memories.errors import Refusal
from memories.models import Profile, Role, User


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def visible(model: type[Model], request: HttpRequest) -> QuerySet[Any]:
    return cast("QuerySet[Any]", cast(Any, model._default_manager).visible_to(request.user))


class VisibleFilter(admin.RelatedFieldListFilter):
    """The stock filter would list the names of everyone's profiles and workspaces."""

    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        return [(row.pk, str(row)) for row in visible(field.related_model, request)]


BY_PROFILE = ("profile", VisibleFilter)


class MemberAdmin(admin.ModelAdmin[Any]):
    """Shows what the model's `visible_to` allows, and changes nothing."""

    # Drawing the rows is most of what a list costs.
    list_per_page = 50
    # Both would count every row again.
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return visible(self.model, request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def profile_of(self, row: Any) -> Profile:
        return cast(Profile, row.profile)

    def actor(self, request: HttpRequest, row: Any) -> Actor:
        return Actor.of(user_of(request), self.profile_of(row))

    def for_each(self, request: HttpRequest, rows: QuerySet[Any], action: Callable[..., object]) -> None:
        """Runs `action(row, by=…)` on each selected row, and says how that went."""
        done = 0
        refusals: dict[str, None] = {}
        for row in rows:
            try:
                action(row, by=self.actor(request, row))
                done += 1
            except Refusal as refusal:
                refusals[refusal.message] = None
        if done:
            self.message_user(request, _("Done: %(count)d.") % {"count": done})
        for message in list(refusals)[:10]:
            self.message_user(request, message, messages.ERROR)


class ActionAdmin(MemberAdmin):
    """Saves by calling `perform`, and shows a refusal in the form with what was typed."""

    roles: tuple[str, ...] = (Role.OWNER, Role.EDITOR)

    def perform(self, row: Any, changes: dict[str, Any], by: Actor) -> Model:
        """Calls the action for a new or changed row, and returns the stored one."""
        raise NotImplementedError

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        memberships = user_of(request).memberships.filter(role__in=self.roles)
        return (memberships.filter(profile=self.profile_of(obj)) if obj else memberships).exists()

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["queryset"] = visible(db_field.related_model, request)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        names = form.changed_data if change else form.cleaned_data
        obj.pk = self.perform(
            obj, {name: form.cleaned_data[name] for name in names}, self.actor(request, obj)
        ).pk
        obj.refresh_from_db()

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            # The transaction is rolled back. A second pass finds the form invalid, and shows it.
            request.META["memoryhub.refusal"] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form_class = super().get_form(request, obj, change, **kwargs)
        if refusal := request.META.get("memoryhub.refusal"):

            def clean(form: forms.BaseForm) -> None:
                form.add_error(refusal.field if refusal.field in form.fields else None, refusal.message)

            return type(form_class.__name__, (form_class,), {"clean": clean})
        return form_class
