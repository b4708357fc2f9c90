import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('memories', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Candidate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file_name', models.CharField(blank=True, choices=[('note', 'Note'), ('persona', 'Persona'), ('rules', 'Rules')], max_length=10, verbose_name='persona file')),
                ('draft', models.TextField(verbose_name='draft')),
                ('variant', models.PositiveIntegerField(verbose_name='version')),
                ('depth', models.CharField(choices=[('balanced', 'Balanced'), ('detailed', 'Detailed'), ('compact', 'Compact')], max_length=10, verbose_name='depth')),
                ('text', models.TextField(blank=True, verbose_name='text')),
                ('cut_off', models.BooleanField(default=False, verbose_name='cut off')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('seconds', models.FloatField(default=0, verbose_name='time taken (seconds)')),
                ('closed', models.BooleanField(default=False, verbose_name='closed')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('job', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='candidate', to='memories.job', verbose_name='job')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='candidates', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'refine candidate',
                'verbose_name_plural': 'refine candidates',
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Bridge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('provider', models.CharField(blank=True, max_length=200, verbose_name='provider')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='last seen')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='bridges', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'DSH bridge',
                'verbose_name_plural': 'DSH bridges',
                'constraints': [models.UniqueConstraint(fields=('profile', 'user', 'provider', 'model'), name='one_bridge')],
            },
        ),
        migrations.CreateModel(
            name='ModelCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(choices=[('any', 'Every model call'), ('refine', 'Refinement'), ('distill', 'Distillation')], max_length=10, verbose_name='used for')),
                ('provider', models.CharField(max_length=200, verbose_name='provider')),
                ('model', models.CharField(max_length=200, verbose_name='model')),
                ('state', models.CharField(choices=[('waiting', 'Waiting for DSH'), ('running', 'Running'), ('done', 'Finished'), ('failed', 'Failed')], default='running', max_length=10, verbose_name='state')),
                ('tokens', models.PositiveIntegerField(default=0, verbose_name='tokens')),
                ('error_code', models.CharField(blank=True, choices=[('NO_MODEL', 'No chat model is available. Start DSH to lend its model, add a model route in the settings, or set MEMORYHUB_LLM_URL and MEMORYHUB_LLM_MODEL.'), ('CAP', "This call could pass today's spending cap. Raise it in the settings, or wait a day."), ('TIMEOUT', 'The model did not finish in time.'), ('UNREACHABLE', 'The model could not be reached. Check the route and the network.'), ('AUTH', 'The provider refused the API key.'), ('BALANCE', "The provider's account has run out of credit."), ('RATE_LIMIT', 'The provider is limiting requests. Try again shortly.'), ('UNAVAILABLE', 'The provider failed or is overloaded. Try again shortly.'), ('BAD_REQUEST', "The provider refused the request. Check the model's name and the URL."), ('TOO_LONG', 'The request is longer than this model accepts.'), ('FILTERED', "The provider's content filter refused the text."), ('EMPTY', 'The model answered with nothing.'), ('CUT_OFF', "The model's reply was cut off."), ('BAD_REPLY', 'The reply was not in the form that was asked for.')], max_length=20, verbose_name='error code')),
                ('error', models.TextField(blank=True, verbose_name='error')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('deadline', models.DateTimeField(verbose_name='deadline')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished')),
                ('mail', models.JSONField(editable=False, null=True)),
                ('heard_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='model_calls', to='memories.job', verbose_name='job')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='model_calls', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'model call',
                'verbose_name_plural': 'model calls',
                'indexes': [models.Index(fields=['profile', 'created_at'], name='call_by_time'), models.Index(fields=['profile', 'user', 'state'], name='call_by_state'), models.Index(condition=models.Q(('finished_at', None)), fields=['deadline'], name='call_open')],
            },
        ),
        migrations.CreateModel(
            name='Route',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(choices=[('any', 'Every model call'), ('refine', 'Refinement'), ('distill', 'Distillation')], default='any', max_length=10, verbose_name='used for')),
                ('url', models.CharField(blank=True, help_text='An OpenAI-compatible endpoint, such as https://api.deepseek.com.', max_length=500, verbose_name='base URL')),
                ('provider', models.CharField(blank=True, help_text='In place of a URL: a provider that is set up in DSH. It works while DSH runs.', max_length=200, verbose_name='DSH provider')),
                ('model', models.CharField(max_length=200, verbose_name='model')),
                ('key', models.CharField(blank=True, help_text='Never shown again. Leave it empty to keep the stored key; a new URL needs it anew.', max_length=2000, verbose_name='API key')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='routes', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'model route',
                'verbose_name_plural': 'model routes',
                'constraints': [models.UniqueConstraint(fields=('profile', 'purpose'), name='one_route')],
            },
        ),
    ]
