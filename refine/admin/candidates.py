from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from memories.admin.base import BY_PROFILE, MemberAdmin
from refine.models import Candidate


@admin.register(Candidate)
class CandidateAdmin(MemberAdmin):
    list_display = ["opening", "profile", "file_name", "depth", "model", "seconds", "cut_off", "created_at"]
    list_filter = [BY_PROFILE, "file_name", "depth", "cut_off"]
    list_select_related = ["profile"]
    search_fields = ["draft", "text", "model"]
    ordering = ["-pk"]
    exclude = ["job"]
    readonly_fields = ["problems"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Members see only their own.
        return request.user.is_staff

    @admin.display(description=_("draft"))
    def opening(self, candidate: Candidate) -> str:
        return Truncator(candidate.draft).chars(40)

    @admin.display(description=_("problems"))
    def problems(self, candidate: Candidate) -> str:
        from refine import readout

        found = readout.sentences(candidate.report) if candidate.text else []
        return format_html_join("", "<div>{}</div>", zip(found)) or "-"
