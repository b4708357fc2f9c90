from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memories", "0011_withhold_earlier_turns")]

    operations = [migrations.RemoveField(model_name="embedding", name="tokens")]
