"""One-time sign-in links. Each is a short-lived row of the session table, named by its secret's digest."""

import secrets
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from memories.models import User
from memories.store.tokens import digest

LIFETIME = timedelta(minutes=15)


def issue(user: User, local_url: str, page: str = "") -> str:
    secret = secrets.token_urlsafe(32)
    Session.objects.create(
        session_key=_key(secret), session_data=str(user.pk), expire_date=timezone.now() + LIFETIME
    )
    base = settings.PUBLIC_URLS[0] if settings.PUBLIC_URLS else local_url
    return f"{base}{settings.LOGIN_URL}{secret}/" + (f"?{urlencode({'next': page})}" if page else "")


def redeem(secret: str) -> User | None:
    rows = Session.objects.filter(session_key=_key(secret), expire_date__gt=timezone.now())
    user_id = rows.values_list("session_data", flat=True).first()
    # Of two requests at once, only one deletes the row.
    if user_id is None or not rows.delete()[0]:
        return None
    return User.objects.filter(pk=user_id, is_active=True).first()


def _key(secret: str) -> str:
    return f"link-{digest(secret)[:35]}"
