from django.contrib import admin
from django.urls import path, re_path

from memoryhub.api import api, unknown_route

urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^api/", unknown_route),
    path("admin/", admin.site.urls),
]
