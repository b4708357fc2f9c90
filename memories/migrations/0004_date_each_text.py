from django.db import migrations
from django.db.models import F


def date_each_text(apps, schema_editor):
    """`updated_at` also moved with tags and states, so history has to say when a text was written."""
    memories, revisions = apps.get_model("memories", "Memory").objects, apps.get_model("memories", "Revision").objects
    memories.update(stated_at=F("updated_at"))
    edits = revisions.filter(memory__isnull=False, before__isnull=False)
    memories.filter(pk__in=edits.values("memory")).update(stated_at=F("created_at"))
    history = edits.order_by("number", "pk").values_list("memory", "at", "before", "after").iterator()
    reworded = {memory: at for memory, at, before, after in history if before["text"] != after["text"]}
    for memory, at in reworded.items():
        memories.filter(pk=memory).update(stated_at=at)


class Migration(migrations.Migration):
    dependencies = [("memories", "0003_authorship_and_merges")]

    operations = [migrations.RunPython(date_each_text, migrations.RunPython.noop)]
