import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('memories', '0001_initial'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='workspacekey',
            name='one_workspace_per_key',
        ),
        migrations.AddField(
            model_name='workspace',
            name='former_names',
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name='workspace',
            name='resembles',
            field=models.ForeignKey(blank=True, editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='memories.workspace'),
        ),
        migrations.AddField(
            model_name='workspacekey',
            name='commits',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='workspacekey',
            name='own_commit',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='workspacekey',
            name='stamp',
            field=models.TextField(blank=True, default=''),
        ),
        migrations.AddField(
            model_name='workspacekey',
            name='vacated',
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name='workspacekey',
            index=models.Index(fields=['profile', 'value'], name='workspace_key_by_value'),
        ),
        migrations.AddIndex(
            model_name='workspacekey',
            index=models.Index(fields=['profile', 'stamp'], name='workspace_key_by_stamp'),
        ),
        migrations.AddConstraint(
            model_name='workspacekey',
            constraint=models.UniqueConstraint(condition=models.Q(('value__startswith', 'remote:')), fields=('profile', 'value'), name='one_workspace_per_remote'),
        ),
    ]
