"""Every setting that comes from the environment. docs/settings.md describes them."""

from pathlib import Path
from typing import Any

import django_stubs_ext
import environ
from platformdirs import user_cache_path
from tzlocal import get_localzone_name

from memoryhub.home import find_home, secret_key

django_stubs_ext.monkeypatch()
env = environ.Env()
PACKAGE_DIR = Path(__file__).resolve().parent

HOME = find_home()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
SECTION_CACHE_DIR = HOME / "bridge" / "sections"
MODEL_CACHE_DIR = user_cache_path("memoryhub", appauthor=False) / "models"

EMBEDDINGS: str = env.str("MEMORYHUB_EMBEDDINGS", "")
LLM_URL: str = env.str("MEMORYHUB_LLM_URL", "")
LLM_MODEL: str = env.str("MEMORYHUB_LLM_MODEL", "")
LLM_KEY: str = env.str("MEMORYHUB_LLM_KEY", "")

DEBUG = False
SECRET_KEY: str = env.str("MEMORYHUB_SECRET_KEY", "") or secret_key(HOME)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "memoryhub.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that reads and then writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON",
        },
    }
}
if env.str("MEMORYHUB_DATABASE_URL", ""):
    DATABASES["default"] = {
        **env.db_url("MEMORYHUB_DATABASE_URL"),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "memoryhub",
    "refine",
    "memories",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_q",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "memoryhub.urls"
AUTH_USER_MODEL = "memories.User"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel holds the templates inside the package; a checkout holds them beside it.
        "DIRS": [
            PACKAGE_DIR / "templates"
            if (PACKAGE_DIR / "templates").is_dir()
            else PACKAGE_DIR.parent / "templates"
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文"), ("zh-hant", "繁體中文")]
TIME_ZONE = get_localzone_name() or "UTC"

Q_CLUSTER = {
    "name": "memoryhub",
    "orm": "default",
    # django-q2 has no priorities. Long jobs run one at a time, which keeps a worker free for short ones.
    "workers": 2,
    "timeout": 3600,
    # The retry clock also runs while a task waits for a worker, so it needs this much slack.
    "queue_limit": 1,
    "retry": 4 * 3600,
    # Job rows count attempts and keep results.
    "ack_failures": True,
    "save_limit": -1,
    "catch_up": False,
    "log_level": "WARNING",
}
