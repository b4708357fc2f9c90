"""The size limits of what is stored, all well above real use. docs/limits.md lists them."""

MEMORY_CHARS = 20_000
TITLE_CHARS = 200
TAGS = 30
TAG_CHARS = 60
CUES = 12
CUE_CHARS = 300
# Of paths, and of commands.
TRIGGERS = 50
TRIGGER_CHARS = 300
WILDCARDS = 8
TTL_DAYS = 36_500
PERSONA_FILE_BYTES = 32 * 1024
# What one request may say that DSH has loaded.
RULE_FILES = 50
RULE_FILE_CHARS = 100_000
NAME_CHARS = 100
ALIASES = 20
SESSION_CHARS = 200
# With a session id, this must fit in one entry of a PostgreSQL index.
PATH_BYTES = 1500
# Of one tool call.
CALL_PATHS = 1000
COMMAND_CHARS = 200_000
# The largest value of a PostgreSQL integer column.
NUMBER = 2**31 - 1
