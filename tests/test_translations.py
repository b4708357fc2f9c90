import re

import pytest

from tests.support import messages


def markup(text):
    return sorted(re.findall(r"%\(\w+\)[.\d]*[sdf]|%%|</?\w+[^>]*>", text))


@pytest.mark.parametrize("language", messages.CATALOGUES)
def test_every_marked_text_is_translated_with_its_placeholders(language):
    catalogue, marked = messages.read(language), messages.marked()
    assert len(catalogue) == len(marked), "Run `python -m tests.support.messages`."
    for text, context in marked:
        entry = catalogue.get(text, context)
        assert entry is not None, f"Run `python -m tests.support.messages` for: {text}"
        source, translated = (text[1], entry.string[0]) if entry.pluralizable else (text, entry.string)
        assert translated, text
        assert markup(translated) == markup(source), text


@pytest.mark.parametrize(
    ("accepted", "word"), [("en-GB", "Workspaces"), ("zh-CN", "工作区"), ("zh-TW", "工作區")]
)
def test_pages_follow_the_browsers_language(client, me, accepted, word):
    client.force_login(me.user)
    assert word in client.get("/p/default/", headers={"Accept-Language": accepted}).text
