"""Pages below /p/<profile>/."""

from django.urls import path

from memories.views import jobs, undo

urlpatterns = [
    path("undo/", undo.undo, name="undo"),
    path("jobs/<int:pk>/", jobs.progress, name="job"),
]
