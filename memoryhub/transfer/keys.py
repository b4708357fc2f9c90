"""What a memory is known by across exports, whatever happens to its text and number."""

from memories.models import Profile
from memories.text.normalizing import digest


def key_of(profile: Profile, number: int, import_key: str) -> str:
    return import_key or digest(profile.uid, number)
