from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from memories.errors import Invalid
from memories.models import User
from memories.store.validation import check_fields
from memories.text.normalizing import storable

REINSTATED = "The hub had no active administrator, so {} is one again."


def save_account(username: str, password: str, *, administrator: bool = False) -> tuple[User, list[str]]:
    """Creates the account or gives it a new password. Also returns what it did, in sentences."""
    username = User.normalize_username(storable(username))
    user = User.objects.filter(username=username).first() or User(username=username)
    news = [f"Changed the password of {user}." if user.pk else f"Created the account {user}."]
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from error
    user.set_password(password)
    if not user.is_active:
        user.is_active = True
        news.append("The account was deactivated, and is active again.")
    if administrator:
        user.is_staff = user.is_superuser = True
    check_fields(user)
    user.save()
    return user, news
