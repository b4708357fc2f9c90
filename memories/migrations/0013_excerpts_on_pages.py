import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def offer_past_work(apps: Apps, schema_editor: object) -> None:
    apps.get_model("memories", "Profile").objects.filter(past_work=False).update(offers_past_work=True)


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0012_drop_token_vectors"),
    ]

    operations = [
        migrations.AddField(
            model_name="dismissal",
            name="commit",
            field=models.CharField(blank=True, editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="dismissal",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="dismissals",
                to="memories.turn",
                verbose_name="turn",
            ),
        ),
        migrations.AddField(
            model_name="evidence",
            name="kept",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="profile",
            name="offers_past_work",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="dismissal",
            name="memory",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="dismissals",
                to="memories.memory",
                verbose_name="memory",
            ),
        ),
        migrations.RunPython(offer_past_work, migrations.RunPython.noop),
    ]
