"""Pages below /p/<profile>/."""

from django.urls import include, path, re_path

from memories.models import PersonaFile
from refine.views import candidates, editor

file_pages = [
    path("", editor.edit, name="persona"),
    path("save/", editor.save, name="persona-save"),
    path("history/", editor.history, name="persona-history"),
    path("history/<int:pk>/", editor.change, name="persona-change"),
    path("history/<int:pk>/restore/", editor.restore, name="persona-restore"),
    path("refine/", candidates.start, name="refine"),
    path("candidates/", candidates.show, name="candidates"),
    path("candidates/close/", candidates.close, name="candidates-close"),
    path("candidates/<int:pk>/text/", candidates.adopt, name="candidate-adopt"),
]

urlpatterns = [
    path("persona/", editor.edit, name="persona"),
    re_path(rf"^persona/(?P<name>{'|'.join(PersonaFile.Name.values)})/", include(file_pages)),
]
