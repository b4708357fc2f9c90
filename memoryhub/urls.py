from django.contrib import admin
from django.urls import include, path, re_path
from django.views.i18n import set_language

from memoryhub.api import api, unknown_route
from memoryhub.views import overview, profiles

profile_pages = [
    path("", overview.overview, name="overview"),
    path("", include("memories.urls")),
    path("", include("refine.urls")),
]

urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^api/", unknown_route),
    path("", profiles.home, name="home"),
    path("p/<str:profile>/", include(profile_pages)),
    path("profiles/new/", profiles.create, name="new-profile"),
    path("language/", set_language, name="set_language"),
    path("", include("memoryhub.accounts.urls")),
    path("admin/", admin.site.urls),
]
