"""This app's part in erasing a memory."""

from collections.abc import Collection

from memories.erasing import containing
from memories.models import Profile


def remove_echoes(profile: Profile, texts: Collection[str], **signal: object) -> None:
    # A candidate goes whole, since it may say the same again in the model's words.
    profile.candidates.filter(containing("draft", texts) | containing("text", texts)).delete()
    # A provider's complaint may quote the request.
    profile.model_calls.filter(containing("error", texts)).update(error="")
    profile.jobs.filter(containing("error", texts)).update(error="")
