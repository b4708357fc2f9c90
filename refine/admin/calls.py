from django.contrib import admin

from memories.admin.base import BY_PROFILE, MemberAdmin
from refine.models import Bridge, ModelCall


@admin.register(ModelCall)
class ModelCallAdmin(MemberAdmin):
    list_display = ("created_at", "purpose", "provider", "model", "tokens", "state", "error_code", "profile")
    fields = (*list_display, "error", "finished_at", "job")
    list_filter = (BY_PROFILE, "purpose", "state", "error_code")
    search_fields = ("model", "provider", "error")


@admin.register(Bridge)
class BridgeAdmin(MemberAdmin):
    list_display = fields = ("provider", "model", "seen_at", "profile")
    list_filter = (BY_PROFILE,)
    search_fields = ("provider", "model")
