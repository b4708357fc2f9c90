from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0005_default_profile"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="commands",
            field=models.JSONField(blank=True, default=list, verbose_name="commands"),
        ),
        migrations.AddField(
            model_name="memory",
            name="guard",
            field=models.BooleanField(default=False, verbose_name="guard"),
        ),
        migrations.AddField(
            model_name="memory",
            name="paths",
            field=models.JSONField(blank=True, default=list, verbose_name="paths"),
        ),
    ]
