"""Route keys as they are stored: encrypted under the hub's secret key, which no backup holds."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

# No key has a space in it, so this tells an encrypted one from one that an older release stored.
PREFIX = "fernet "


def encrypt(key: str) -> str:
    """Leaves an empty or encrypted key as it is."""
    if not key or key.startswith(PREFIX):
        return key
    return PREFIX + _cipher().encrypt(key.encode()).decode()


def decrypt(stored: str) -> str | None:
    """None if it was encrypted under another secret key."""
    try:
        return stored and _cipher().decrypt(stored.removeprefix(PREFIX)).decode()
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("refine.route", "key", algorithm="sha256").digest()))
