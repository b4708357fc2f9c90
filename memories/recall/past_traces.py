"""Why a recall quoted what it did. Like any trace, this part holds ids and scores, never words."""

from enum import StrEnum
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop


class Verdict(StrEnum):
    QUOTED = "quoted"
    LATER = "later"
    UNCLEAR = "unclear"
    WEAKER = "weaker"
    SHOWN = "shown"
    SAVED = "saved"
    DISMISSED = "dismissed"


_VERDICTS = {
    Verdict.QUOTED: gettext_noop("It was quoted."),
    Verdict.LATER: gettext_noop("It was quoted as later work, which may amend an earlier excerpt."),
    Verdict.UNCLEAR: gettext_noop("It was left out: the match is not clear enough."),
    Verdict.WEAKER: gettext_noop("It was left out in favour of better matches."),
    Verdict.SHOWN: gettext_noop("It came with the message already."),
    Verdict.SAVED: gettext_noop("It was saved as #%(number)d, which the model has already."),
    Verdict.DISMISSED: gettext_noop("It was marked as unhelpful for a request like this one."),
}
_OFF = {
    "profile": gettext_noop("Past work is switched off for this profile."),
    "workspace": gettext_noop("Past work is switched off for this workspace."),
    "place": gettext_noop("Past work comes only within a workspace."),
}


class Reason(NamedTuple):
    id: str
    keys: list[str]
    picked: bool
    sentence: str


def overview(trace: dict[str, Any]) -> list[str]:
    if not (past := trace.get("past")):
        return []
    if "off" in past:
        return [_(_OFF[past["off"]])]
    said = []
    if not past["entries"]:
        said.append(_("No past work was quoted: none matches clearly, or the model has it already."))
    if past["provider"]:
        said.append(_("Only turns that went to the provider “%(provider)s” took part.") % past)
    elif past["provider"] is not None:
        said.append(_("No provider was named, so only turns that have none took part."))
    if not past["commits"]:
        said.append(_("No commits took part: they need a git checkout on the hub's computer."))
    if past.get("behind"):
        said.append(_("Turns and commits that the index had not loaded yet: %(behind)d.") % past)
    return said


def reasons(trace: dict[str, Any]) -> list[Reason]:
    return [
        Reason(
            entry["id"],
            entry["keys"],
            entry["verdict"] in (Verdict.QUOTED, Verdict.LATER),
            f"{_named(entry)} {_(_VERDICTS[entry['verdict']]) % entry} {_figures(entry)}".strip(),
        )
        for entry in trace.get("past", {}).get("entries", [])
    ]


def _named(entry: dict[str, Any]) -> str:
    source, *_conversation, part = entry["id"].split(":")
    if source == "commit":
        return _("Commit %(id)s of %(day)s.") % {"id": part[:10], "day": entry["day"]}
    return _("Conversation of %(day)s, from turn %(turn)s.") % {"turn": part.partition("-")[0], **entry}


def _figures(entry: dict[str, Any]) -> str:
    if entry.get("crowd"):
        return _("Score %(score).2f, against %(crowd).2f for a chance match.") % entry
    return _("Score %(score).2f.") % entry if entry["score"] else ""
