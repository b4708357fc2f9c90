from django.db import migrations, models, transaction

from refine import encryption


def encrypt_keys(apps, schema_editor):
    connection = schema_editor.connection
    routes = apps.get_model("refine", "Route").objects.exclude(key="")
    for route in routes:
        route.key = encryption.encrypt(route.key)
        route.save(update_fields=["key"])

    def wipe_old_rows():
        is_sqlite = connection.vendor == "sqlite"
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)" if is_sqlite else "VACUUM FULL refine_route")

    transaction.on_commit(wipe_old_rows)


class Migration(migrations.Migration):
    dependencies = [("refine", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="route",
            name="key",
            field=models.CharField(
                blank=True,
                help_text="Never shown again. Leave it empty to keep the stored key; a new URL needs it anew.",
                max_length=3000,
                verbose_name="API key",
            ),
        ),
        migrations.RunPython(encrypt_keys),
    ]
