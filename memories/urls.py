"""Pages below /p/<profile>/."""

from django.urls import path

from memories.views import (
    bulk,
    conversations,
    erase,
    jobs,
    memory,
    memory_list,
    preview,
    review,
    undo,
    workspaces,
)

urlpatterns = [
    path("memories/", memory_list.listing, name="memories"),
    path("memories/new/", memory.add, name="add-memory"),
    path("memories/act/", bulk.act, name="act"),
    path("memories/erase/", erase.erase, name="erase"),
    path("memories/outdated/", memory_list.outdated, name="outdated"),
    path("memories/<int:number>/alike/", memory.alike, name="alike"),
    path("memories/duplicates/", memory_list.duplicates, name="duplicates"),
    path("memories/<int:number>/", memory.detail, name="memory"),
    path("memories/<int:number>/edit/", memory.edit, name="edit-memory"),
    path("memories/<int:number>/revert/<int:pk>/", memory.revert, name="revert-memory"),
    path("memories/<int:number>/merge/<int:into>/", memory_list.merge, name="merge-memory"),
    path("review/", review.queue, name="review"),
    path("review/decide/", review.decide_many, name="decide-many"),
    path("review/<int:number>/decide/", review.decide, name="decide"),
    path("review/<int:number>/edit/", review.edit, name="edit-proposal"),
    path("review/<int:number>/scope/", review.rescope, name="rescope"),
    path("review/<int:number>/similar/", review.similar, name="similar"),
    path("preview/", preview.preview, name="preview"),
    path("conversations/", conversations.listing, name="conversations"),
    path("conversations/<int:pk>/", conversations.detail, name="conversation"),
    path("conversations/<int:pk>/workspace/", conversations.bind, name="bind-conversation"),
    path("conversations/<int:pk>/delete/", conversations.delete, name="delete-conversation"),
    path("recalls/<int:pk>/", conversations.why, name="why"),
    path("recalls/<int:pk>/unhelpful/<int:number>/", conversations.dismiss, name="dismiss"),
    path("workspaces/", workspaces.listing, name="workspaces"),
    path("workspaces/<int:pk>/", workspaces.detail, name="workspace"),
    path("workspaces/<int:pk>/merge/", workspaces.merge, name="merge-workspace"),
    path("workspaces/<int:pk>/split/", workspaces.split, name="split-workspace"),
    path("undo/", undo.undo, name="undo"),
    path("jobs/<int:pk>/", jobs.progress, name="job"),
]
