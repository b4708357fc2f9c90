from django.apps.registry import Apps
from django.db import migrations, models


def mark_default(apps: Apps, schema_editor: object) -> None:
    profiles = apps.get_model("memories", "Profile").objects
    # If none has the name, the first that was made has been renamed, or deleted.
    if not profiles.filter(name="default").update(is_default=True):
        profiles.filter(pk=1).update(is_default=True)


class Migration(migrations.Migration):
    dependencies = [("memories", "0004_date_each_text")]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="is_default",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddConstraint(
            model_name="profile",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)), fields=("is_default",), name="one_default_profile"
            ),
        ),
        migrations.RunPython(mark_default, migrations.RunPython.noop),
    ]
