from django.apps.registry import Apps
from django.db import migrations, models


def keep_the_promise(apps: Apps, schema_editor: object) -> None:
    """These profiles were told that their turns are never injected."""
    apps.get_model("memories", "Profile").objects.update(past_work=False)


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0008_held_calls"),
    ]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="past_work",
            field=models.BooleanField(
                default=True,
                help_text="Agents get excerpts of your earlier turns in a workspace, and of its commit messages.",
                verbose_name="recall past work",
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="past_work_any_provider",
            field=models.BooleanField(
                default=False,
                help_text="When off, a turn goes only to the model provider that it first went to.",
                verbose_name="share past work between providers",
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="excerpt_room",
            field=models.PositiveIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="recall",
            name="excerpts",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="marks",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="turn",
            name="withheld",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="workspace",
            name="arrivals",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="workspace",
            name="past_work",
            field=models.BooleanField(default=True, verbose_name="past work is recalled"),
        ),
        migrations.AlterField(
            model_name="profile",
            name="capture",
            field=models.BooleanField(
                default=True,
                help_text="The log feeds distillation and past work. It costs no model call.",
                verbose_name="keep a log of turns",
            ),
        ),
        migrations.RunPython(keep_the_promise, migrations.RunPython.noop),
    ]
