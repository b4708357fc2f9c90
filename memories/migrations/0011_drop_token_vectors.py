from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memories", "0010_project_in_the_section")]

    operations = [migrations.RemoveField(model_name="embedding", name="tokens")]
