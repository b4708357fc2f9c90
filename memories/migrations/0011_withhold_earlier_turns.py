from django.apps.registry import Apps
from django.db import migrations

from memories.capture.retractions import is_off_the_record


def withhold(apps: Apps, schema_editor: object) -> None:
    turns = apps.get_model("memories", "Turn").objects
    rows = turns.values_list("conversation", "number", "messages")
    found = [
        (conversation, number)
        for conversation, number, messages in rows.iterator(200)
        if any(each["role"] == "user" and is_off_the_record(each["text"]) for each in messages)
    ]
    for conversation, number in found:
        turns.filter(conversation=conversation, number__in=(number - 1, number)).update(withheld=True)


class Migration(migrations.Migration):
    dependencies = [("memories", "0010_project_in_the_section")]

    operations = [migrations.RunPython(withhold, migrations.RunPython.noop)]
