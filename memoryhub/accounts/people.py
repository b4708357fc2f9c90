from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from memories.errors import Invalid
from memories.models import User
from memories.text import storable
from memories.validation import check_fields


def save_account(username: str, password: str, *, administrator: bool = False) -> tuple[User, bool]:
    """Creates the account or gives it a new password. Also returns whether it is new."""
    username = User.normalize_username(storable(username))
    user = User.objects.filter(username=username).first() or User(username=username)
    is_new = user.pk is None
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from error
    user.set_password(password)
    if administrator:
        user.is_staff = user.is_superuser = True
    check_fields(user)
    user.save()
    return user, is_new
