"""Finds the texts that are marked for translation. It needs no gettext programs, so it runs on Windows.

`python -m tests.support.messages` adds new ones to the catalogues and drops those that are gone.
"""

from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[2]
CATALOGUES = {
    name: ROOT / f"memoryhub/locale/{name}/LC_MESSAGES/django.po" for name in ("zh_Hans", "zh_Hant")
}
KEYWORDS = DEFAULT_KEYWORDS | {
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def marked():
    """Each as (id, context). A text with a plural has a pair for its id."""
    found = {}
    for folder in ("memories", "refine", "memoryhub", "templates"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix not in (".py", ".html") or "migrations" in path.parts:
                continue
            code = path.read_text(encoding="utf-8")
            if path.suffix == ".html":
                # What Django makes of a template is meant for xgettext, which ignores indentation.
                code = "\n".join(line.strip() for line in templatize(code).splitlines())
            for _, text, _, context in extract("python", BytesIO(code.encode()), KEYWORDS):
                found[text, context] = None
    return list(found)


def read(name):
    with CATALOGUES[name].open("rb") as file:
        return read_po(file)


def update(name):
    catalogue, wanted = read(name), Catalog(name)
    for text, context in marked():
        wanted.add(text, context=context)
    catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    with CATALOGUES[name].open("wb") as file:
        write_po(file, catalogue, width=0, no_location=True, ignore_obsolete=True)


if __name__ == "__main__":
    for language in CATALOGUES:
        update(language)
