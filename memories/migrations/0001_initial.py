import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import memories.models.conversation
import memories.models.profile
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
    ]

    operations = [
        migrations.CreateModel(
            name='Memory',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField(editable=False, verbose_name='number')),
                ('text', models.TextField(verbose_name='text')),
                ('title', models.CharField(blank=True, max_length=200, verbose_name='title')),
                ('tags', models.JSONField(blank=True, default=list, verbose_name='tags')),
                ('cues', models.JSONField(blank=True, default=list, verbose_name='cues')),
                ('kind', models.CharField(choices=[('global', 'Global'), ('persona', 'About me'), ('project', 'Project'), ('general', 'General'), ('ephemeral', 'This conversation')], default='general', max_length=10, verbose_name='kind')),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('active', 'Active'), ('done', 'Done'), ('disabled', 'Disabled'), ('replaced', 'Replaced'), ('rejected', 'Rejected'), ('trashed', 'In the trash')], default='active', max_length=10, verbose_name='state')),
                ('priority', models.CharField(choices=[('high', 'High'), ('medium', 'Medium'), ('low', 'Low')], default='medium', max_length=10, verbose_name='priority')),
                ('pinned', models.BooleanField(default=False, verbose_name='pinned')),
                ('sensitive', models.BooleanField(default=False, verbose_name='sensitive')),
                ('expires_at', models.DateTimeField(blank=True, null=True, verbose_name='expires')),
                ('source', models.CharField(choices=[('user', 'A person'), ('agent', 'The agent'), ('rule', 'A rule'), ('distill', 'Distillation'), ('import', 'An import')], default='user', max_length=10, verbose_name='source')),
                ('turn_number', models.PositiveIntegerField(blank=True, null=True, verbose_name='turn')),
                ('import_key', models.CharField(blank=True, editable=False, max_length=64)),
                ('intent', models.CharField(choices=[('add', 'Add'), ('edit', 'Edit'), ('replace', 'Replace'), ('retire', 'Retire')], default='add', max_length=10, verbose_name='proposes to')),
                ('amendment', models.JSONField(blank=True, default=dict, editable=False)),
                ('fingerprint', models.CharField(editable=False, max_length=32)),
                ('always_on', models.BooleanField(default=False, editable=False, verbose_name='always on')),
                ('revision', models.PositiveBigIntegerField(default=0, editable=False, verbose_name='revision')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created')),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='updated')),
                ('recall_count', models.PositiveIntegerField(default=0, editable=False, verbose_name='times injected')),
                ('read_count', models.PositiveIntegerField(default=0, editable=False, verbose_name='times read')),
                ('last_used_at', models.DateTimeField(editable=False, null=True, verbose_name='last used')),
            ],
            options={
                'verbose_name': 'memory',
                'verbose_name_plural': 'memories',
            },
        ),
        migrations.CreateModel(
            name='Profile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True, validators=[django.core.validators.RegexValidator('\\A\\w[\\w.-]*\\Z', 'Use letters, digits, dots, hyphens and underscores.')], verbose_name='name')),
                ('uid', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('revision', models.PositiveBigIntegerField(default=0, editable=False, verbose_name='revision')),
                ('last_number', models.PositiveIntegerField(default=0, editable=False, verbose_name='last number')),
                ('created_at', models.DateTimeField(auto_now_add=True, verbose_name='created')),
                ('imported_settings', models.JSONField(blank=True, default=list, editable=False)),
                ('enabled', models.BooleanField(default=True, help_text='The master switch. When off, nothing is injected or captured and agents cannot write.', verbose_name='memory is on')),
                ('time_zone', models.CharField(default=memories.models.profile.local_time_zone, help_text='Dates in notes, and words such as “yesterday”, follow this zone.', max_length=64, validators=[memories.models.profile.validate_time_zone], verbose_name='time zone')),
                ('always_on_bytes', models.PositiveIntegerField(default=8192, help_text='Room in the system prompt for always-on memories. The rest can still be recalled.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(131072)], verbose_name='always-on budget (bytes)')),
                ('contents_bytes', models.PositiveIntegerField(default=1024, help_text='Room in the system prompt for the titles of other memories. 0 leaves them out.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(16384)], verbose_name='contents budget (bytes)')),
                ('recall_mode', models.CharField(choices=[('relevant', 'Only what is relevant'), ('all', 'Everything within the budget')], default='relevant', help_text='Recall what a message needs, or as much as the budget for explicit recall holds.', max_length=10, verbose_name='what to recall')),
                ('recall_gate', models.CharField(choices=[('quiet', 'Quiet'), ('balanced', 'Balanced'), ('eager', 'Eager')], default='balanced', help_text='How sure the hub must be that a memory helps before it injects it.', max_length=10, verbose_name='readiness to recall')),
                ('recall_per_topic', models.PositiveIntegerField(default=3, help_text='The most that one topic of a message may bring up.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(20)], verbose_name='recall per topic (memories)')),
                ('recall_memories', models.PositiveIntegerField(default=6, help_text='The most that one message may bring up.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(50)], verbose_name='recall per message (memories)')),
                ('recall_chars', models.PositiveIntegerField(default=2000, help_text='A match that is too long to fit becomes an excerpt.', validators=[django.core.validators.MinValueValidator(400), django.core.validators.MaxValueValidator(50000)], verbose_name='recall budget (characters)')),
                ('explicit_recall_memories', models.PositiveIntegerField(default=40, help_text='The most to inject when you ask for all memories about something.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(200)], verbose_name='explicit recall (memories)')),
                ('explicit_recall_bytes', models.PositiveIntegerField(default=16384, help_text='The room for them.', validators=[django.core.validators.MinValueValidator(1024), django.core.validators.MaxValueValidator(131072)], verbose_name='explicit recall budget (bytes)')),
                ('search_all_workspaces', models.BooleanField(default=True, help_text='Only when a search asks for it. Each result names its workspace.', verbose_name='agents may search every workspace')),
                ('capture', models.BooleanField(default=True, help_text='The log feeds distillation. It is never injected and costs no model call.', verbose_name='keep a log of turns')),
                ('save_mode', models.CharField(choices=[('model', 'The agent, and rules for what it missed'), ('rules', 'Rules only'), ('off', 'Nobody but me')], default='model', help_text='What the rules find waits in the review queue.', max_length=10, verbose_name='who decides what to save')),
                ('auto_distill', models.BooleanField(default=False, help_text='Sends waiting turns to a chat model without asking, within the limits below.', verbose_name='distil automatically')),
                ('distill_idle_minutes', models.PositiveIntegerField(default=30, help_text='An automatic run starts only this long after the last turn.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10080)], verbose_name='quiet time before a run (minutes)')),
                ('distill_gap_minutes', models.PositiveIntegerField(default=30, help_text='The least time from one automatic run to the next.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10080)], verbose_name='time between runs (minutes)')),
                ('distill_runs_per_day', models.PositiveIntegerField(default=4, help_text='Runs that you start yourself do not count.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(288)], verbose_name='automatic runs (per day)')),
                ('daily_token_cap', models.PositiveIntegerField(default=200000, help_text='Model calls stop for the day at this figure. Failed calls count.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000000)], verbose_name='spending cap (tokens per day)')),
                ('refine_timeout_seconds', models.PositiveIntegerField(default=90, help_text='How long to wait for a refined version.', validators=[django.core.validators.MinValueValidator(5), django.core.validators.MaxValueValidator(300)], verbose_name='refinement timeout (seconds)')),
                ('refine_max_tokens', models.PositiveIntegerField(default=3072, help_text='The most that the model may write for one version.', validators=[django.core.validators.MinValueValidator(128), django.core.validators.MaxValueValidator(8192)], verbose_name='refinement length (tokens)')),
            ],
            options={
                'verbose_name': 'profile',
                'verbose_name_plural': 'profiles',
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(error_messages={'unique': 'A user with that username already exists.'}, help_text='Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.', max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()], verbose_name='username')),
                ('first_name', models.CharField(blank=True, max_length=150, verbose_name='first name')),
                ('last_name', models.CharField(blank=True, max_length=150, verbose_name='last name')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email address')),
                ('is_staff', models.BooleanField(default=False, help_text='Designates whether the user can log into this admin site.', verbose_name='staff status')),
                ('is_active', models.BooleanField(default=True, help_text='Designates whether this user should be treated as active. Unselect this instead of deleting accounts.', verbose_name='active')),
                ('date_joined', models.DateTimeField(default=django.utils.timezone.now, verbose_name='date joined')),
                ('groups', models.ManyToManyField(blank=True, help_text='The groups this user belongs to. A user will get all permissions granted to each of their groups.', related_name='user_set', related_query_name='user', to='auth.group', verbose_name='groups')),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
            ],
            options={
                'verbose_name': 'user',
                'verbose_name_plural': 'users',
                'abstract': False,
            },
            managers=[
                ('objects', django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name='Conversation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('session', models.CharField(max_length=200, verbose_name='session')),
                ('session_created', models.PositiveBigIntegerField(default=0, editable=False)),
                ('cwd', models.TextField(blank=True, verbose_name='folder')),
                ('bound', models.BooleanField(default=False, verbose_name='bound by a person')),
                ('subagent', models.BooleanField(default=False, verbose_name='subagent')),
                ('last_message', models.TextField(blank=True, verbose_name='last message')),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='started')),
                ('active_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='last active')),
                ('parent', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='memories.conversation', verbose_name='parent')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='conversations', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='conversations', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'conversation',
                'verbose_name_plural': 'conversations',
            },
        ),
        migrations.CreateModel(
            name='Embedding',
            fields=[
                ('memory', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='embedding', serialize=False, to='memories.memory', verbose_name='memory')),
                ('model', models.CharField(max_length=200, verbose_name='model')),
                ('digest', models.CharField(max_length=32)),
                ('vector', models.BinaryField()),
                ('tokens', models.BinaryField()),
            ],
            options={
                'verbose_name': 'embedding',
                'verbose_name_plural': 'embeddings',
            },
        ),
        migrations.AddField(
            model_name='memory',
            name='conversation',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='memories', to='memories.conversation', verbose_name='conversation'),
        ),
        migrations.AddField(
            model_name='memory',
            name='owner',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='owner'),
        ),
        migrations.AddField(
            model_name='memory',
            name='target',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='proposals', to='memories.memory', verbose_name='target'),
        ),
        migrations.CreateModel(
            name='PersonaFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(choices=[('note', 'Note'), ('persona', 'Persona'), ('rules', 'Rules')], max_length=10, verbose_name='name')),
                ('text', models.TextField(blank=True, verbose_name='text')),
                ('revision', models.PositiveBigIntegerField(default=0, verbose_name='revision')),
                ('updated_at', models.DateTimeField(null=True, verbose_name='updated')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='persona_files', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'persona file',
                'verbose_name_plural': 'persona files',
                'ordering': ['name'],
            },
        ),
        migrations.AddField(
            model_name='memory',
            name='profile',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='memories', to='memories.profile', verbose_name='profile'),
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('owner', 'Owner'), ('editor', 'Editor'), ('viewer', 'Viewer')], default='editor', max_length=10, verbose_name='role')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'member',
                'verbose_name_plural': 'members',
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('task', models.CharField(max_length=200, verbose_name='task')),
                ('arguments', models.JSONField(default=dict, verbose_name='arguments')),
                ('long', models.BooleanField(default=True, verbose_name='long')),
                ('state', models.CharField(choices=[('queued', 'Waiting'), ('running', 'Running'), ('done', 'Finished'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], db_index=True, default='queued', max_length=10, verbose_name='state')),
                ('attempts', models.PositiveIntegerField(default=0, verbose_name='attempts')),
                ('lease_until', models.DateTimeField(null=True, verbose_name='lease ends')),
                ('done', models.PositiveIntegerField(default=0, verbose_name='steps done')),
                ('total', models.PositiveIntegerField(default=0, verbose_name='steps in all')),
                ('result', models.JSONField(default=dict, verbose_name='result')),
                ('error_code', models.CharField(blank=True, max_length=40, verbose_name='error code')),
                ('error', models.TextField(blank=True, verbose_name='error')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'job',
                'verbose_name_plural': 'jobs',
            },
        ),
        migrations.CreateModel(
            name='Dismissal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('message', models.TextField(verbose_name='message')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('memory', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='dismissals', to='memories.memory', verbose_name='memory')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='dismissals', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'unhelpful recall',
                'verbose_name_plural': 'unhelpful recalls',
            },
        ),
        migrations.CreateModel(
            name='Recall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.CharField(default=memories.models.conversation.new_uid, editable=False, max_length=32, unique=True)),
                ('turn_number', models.PositiveIntegerField(null=True, verbose_name='turn')),
                ('by_tool', models.BooleanField(default=False, verbose_name='by a tool')),
                ('message', models.TextField(blank=True, verbose_name='message')),
                ('told', models.JSONField(default=dict)),
                ('size', models.PositiveIntegerField(default=0, verbose_name='bytes')),
                ('trace', models.JSONField(default=dict, verbose_name='trace')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('conversation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='recalls', to='memories.conversation', verbose_name='conversation')),
                ('memories', models.ManyToManyField(related_name='recalls', to='memories.memory', verbose_name='memories')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='recalls', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'recall',
                'verbose_name_plural': 'recalls',
            },
        ),
        migrations.CreateModel(
            name='RemovedTurn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('session', models.CharField(max_length=200, verbose_name='session')),
                ('session_created', models.PositiveBigIntegerField(default=0, editable=False)),
                ('number', models.PositiveIntegerField(verbose_name='number')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='removed_turns', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'removed turn',
                'verbose_name_plural': 'removed turns',
            },
        ),
        migrations.CreateModel(
            name='Revision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveBigIntegerField(verbose_name='revision')),
                ('action', models.CharField(choices=[('created', 'Created'), ('edited', 'Edited'), ('proposed', 'Proposed'), ('approved', 'Accepted'), ('rejected', 'Rejected'), ('replaced', 'Replaced'), ('trashed', 'Moved to the trash'), ('restored', 'Restored'), ('reverted', 'Reverted'), ('imported', 'Imported')], max_length=10, verbose_name='action')),
                ('source', models.CharField(choices=[('user', 'A person'), ('agent', 'The agent'), ('rule', 'A rule'), ('distill', 'Distillation'), ('import', 'An import')], max_length=10, verbose_name='source')),
                ('before', models.JSONField(null=True, verbose_name='before')),
                ('after', models.JSONField(verbose_name='after')),
                ('always_on', models.BooleanField(default=False, verbose_name='always on')),
                ('private', models.BooleanField(default=False, editable=False)),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('memory', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='revisions', to='memories.memory', verbose_name='memory')),
                ('persona_file', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='revisions', to='memories.personafile', verbose_name='persona file')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='revisions', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'revision',
                'verbose_name_plural': 'history',
                'ordering': ['-number', '-pk'],
            },
        ),
        migrations.CreateModel(
            name='Section',
            fields=[
                ('id', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('text', models.TextField(blank=True, verbose_name='text')),
                ('parts', models.JSONField(default=dict)),
                ('told', models.JSONField(default=dict)),
                ('revision', models.PositiveBigIntegerField(default=0, verbose_name='revision')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('memories', models.ManyToManyField(related_name='sections', to='memories.memory', verbose_name='memories')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sections', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'section',
                'verbose_name_plural': 'sections',
            },
        ),
        migrations.AddField(
            model_name='conversation',
            name='section',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='conversations', to='memories.section', verbose_name='section'),
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=100, verbose_name='name')),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('created_at', models.DateTimeField(auto_now_add=True, verbose_name='created')),
                ('last_used_at', models.DateTimeField(editable=False, null=True, verbose_name='last used')),
                ('revoked_at', models.DateTimeField(editable=False, null=True, verbose_name='revoked')),
                ('membership', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to='memories.membership', verbose_name='member')),
            ],
            options={
                'verbose_name': 'access token',
                'verbose_name_plural': 'access tokens',
            },
        ),
        migrations.CreateModel(
            name='Tombstone',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField(verbose_name='number')),
                ('revision', models.PositiveBigIntegerField(verbose_name='revision')),
                ('fingerprints', models.JSONField(default=list)),
                ('import_key', models.CharField(blank=True, max_length=64)),
                ('erased_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='erased')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='tombstones', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'erased memory',
                'verbose_name_plural': 'erased memories',
            },
        ),
        migrations.CreateModel(
            name='Turn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField(verbose_name='number')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('messages', models.JSONField(default=list, verbose_name='messages')),
                ('text', models.TextField(editable=False, verbose_name='text')),
                ('provider', models.CharField(blank=True, max_length=200, verbose_name='provider')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('distilled_at', models.DateTimeField(blank=True, null=True, verbose_name='distilled')),
                ('failures', models.PositiveIntegerField(default=0, verbose_name='failed runs')),
                ('conversation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='turns', to='memories.conversation', verbose_name='conversation')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='turns', to='memories.profile', verbose_name='profile')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'turn',
                'verbose_name_plural': 'turns',
            },
        ),
        migrations.CreateModel(
            name='Evidence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(default='user', max_length=10, verbose_name='speaker')),
                ('quote', models.TextField(verbose_name='quote')),
                ('said_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('memory', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='evidence', to='memories.memory', verbose_name='memory')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='memories.profile', verbose_name='profile')),
                ('turn', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='evidence', to='memories.turn', verbose_name='turn')),
            ],
            options={
                'verbose_name': 'quote',
                'verbose_name_plural': 'evidence',
                'ordering': ['said_at'],
            },
        ),
        migrations.CreateModel(
            name='Workspace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('aliases', models.JSONField(blank=True, default=list, verbose_name='aliases')),
                ('enabled', models.BooleanField(default=True, verbose_name='memory is on')),
                ('created_at', models.DateTimeField(auto_now_add=True, verbose_name='created')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='workspaces', to='memories.profile', verbose_name='profile')),
            ],
            options={
                'verbose_name': 'workspace',
                'verbose_name_plural': 'workspaces',
                'ordering': ['name', 'pk'],
            },
        ),
        migrations.AddField(
            model_name='section',
            name='workspace',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='memories.workspace', verbose_name='workspace'),
        ),
        migrations.AddField(
            model_name='memory',
            name='workspace',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='memories', to='memories.workspace', verbose_name='workspace'),
        ),
        migrations.AddField(
            model_name='conversation',
            name='workspace',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='conversations', to='memories.workspace', verbose_name='workspace'),
        ),
        migrations.CreateModel(
            name='WorkspaceKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.TextField(verbose_name='folder or remote')),
                ('remote', models.TextField(blank=True, verbose_name='remote')),
                ('added_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='added by')),
                ('profile', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='memories.profile', verbose_name='profile')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='keys', to='memories.workspace', verbose_name='workspace')),
            ],
            options={
                'verbose_name': 'workspace key',
                'verbose_name_plural': 'workspace keys',
            },
        ),
        migrations.AddConstraint(
            model_name='personafile',
            constraint=models.UniqueConstraint(fields=('profile', 'name'), name='one_persona_file'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.UniqueConstraint(fields=('profile', 'user'), name='one_membership'),
        ),
        migrations.AddIndex(
            model_name='recall',
            index=models.Index(fields=['profile', 'at'], name='recall_by_time'),
        ),
        migrations.AddConstraint(
            model_name='removedturn',
            constraint=models.UniqueConstraint(fields=('profile', 'user', 'session', 'session_created', 'number'), name='one_removed_turn'),
        ),
        migrations.AddIndex(
            model_name='revision',
            index=models.Index(fields=['profile', 'number'], name='revision_by_number'),
        ),
        migrations.AddIndex(
            model_name='revision',
            index=models.Index(condition=models.Q(('always_on', True)), fields=['profile', 'number'], name='revision_always_on'),
        ),
        migrations.AddIndex(
            model_name='tombstone',
            index=models.Index(fields=['profile', 'revision'], name='tombstone_by_revision'),
        ),
        migrations.AddIndex(
            model_name='turn',
            index=models.Index(fields=['profile', 'user', 'at'], name='turn_by_time'),
        ),
        migrations.AddIndex(
            model_name='turn',
            index=models.Index(condition=models.Q(('distilled_at', None)), fields=['profile', 'user', 'at'], name='turn_waiting'),
        ),
        migrations.AddConstraint(
            model_name='turn',
            constraint=models.UniqueConstraint(fields=('conversation', 'number'), name='one_turn'),
        ),
        migrations.AddConstraint(
            model_name='evidence',
            constraint=models.UniqueConstraint(fields=('memory', 'turn'), name='one_quote_per_turn'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'revision'], name='memory_by_revision'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'fingerprint'], name='memory_by_fingerprint'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'state', 'number', 'owner'], name='memory_by_state'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'priority', 'recall_count', 'number'], name='memory_by_use'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(condition=models.Q(('always_on', True)), fields=['profile', 'number'], name='memory_always_on'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(condition=models.Q(('sensitive', True)), fields=['profile', 'number'], name='memory_sensitive'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(condition=models.Q(('expires_at__isnull', False)), fields=['profile', 'number'], name='memory_expiring'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'kind', 'number'], name='memory_by_kind'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['profile', 'kind', 'state', 'sensitive', 'expires_at', 'workspace', 'conversation', 'owner'], name='memory_by_reach'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(condition=models.Q(('owner__isnull', False)), fields=['owner'], name='memory_private'),
        ),
        migrations.AddIndex(
            model_name='memory',
            index=models.Index(fields=['workspace', 'state'], name='memory_by_workspace'),
        ),
        migrations.AddConstraint(
            model_name='memory',
            constraint=models.UniqueConstraint(fields=('profile', 'number'), name='one_memory_per_number'),
        ),
        migrations.AddConstraint(
            model_name='memory',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'project'), ('workspace__isnull', False)), models.Q(models.Q(('kind', 'project'), _negated=True), ('workspace', None)), _connector='OR'), name='only_project_memories_have_a_workspace', violation_error_message='Choose a workspace for a project memory, and none for other kinds.'),
        ),
        migrations.AddIndex(
            model_name='conversation',
            index=models.Index(fields=['profile', 'user', 'active_at'], name='conversation_by_activity'),
        ),
        migrations.AddConstraint(
            model_name='conversation',
            constraint=models.UniqueConstraint(fields=('profile', 'user', 'session', 'session_created', 'cwd'), name='one_conversation'),
        ),
        migrations.AddConstraint(
            model_name='workspacekey',
            constraint=models.UniqueConstraint(fields=('profile', 'value'), name='one_workspace_per_key'),
        ),
    ]
