"""A search of past work, in words: for the agent's tool, and for `memoryhub search`."""

from collections.abc import Sequence
from typing import NamedTuple

from django.core import signing

from memories.errors import Forbidden, Invalid
from memories.models.actors import Actor
from memories.past import excerpts, lookup, reach
from memories.past.excerpts import Excerpt
from memories.past.reach import Listener, Reach
from memories.places import conversations
from memories.places.conversations import Context
from memories.places.place import Place
from memories.recall import past_work
from memories.search.embedding import runtime
from memoryhub.serving import client

MOST_FOR_AGENT = 10

OFF = (
    "Past work is switched off for this profile or workspace, so nothing was searched. "
    "The user can turn it on in MemoryHub's settings."
)
OTHER_PROVIDERS = (
    "Turns that first went to another model provider are left out{why}. "
    'The user can turn on "share past work between providers" in MemoryHub\'s settings.'
)
UNKNOWN_PROVIDER = ", and this client named no provider (`memoryhub mcp --provider NAME` does)"


class Asked(NamedTuple):
    query: str
    since: str
    until: str
    open: str
    limit: int


def for_agent(asked: Asked, context: Context, listener: Listener, *, turn: int | None) -> str:
    period = lookup.period(context.by.profile, asked.since, asked.until)
    if (where := reach.of_agent(context, listener)) is None:
        return OFF
    if asked.open:
        opened = lookup.open_more([where], asked.open)
        found, notes = [opened.excerpt], _ways_on(opened, "open")
    else:
        best = lookup.look_up([where], asked.query, period, count=min(asked.limit, MOST_FOR_AGENT))
        found = [each.excerpt for each in best]
        ids = ", ".join(each.id for each in found)
        notes = [f"To read more, give `open` an id. Best first: {ids}"] if found else [_nothing(asked)]
        notes += _limits([where], asked, best)
        if lookup.has_other_providers(where):
            notes.append(OTHER_PROVIDERS.format(why="" if listener.provider else UNKNOWN_PROVIDER))
    past_work.record_tool_use(found, context, turn)
    framed = excerpts.frame(sorted(found, key=lambda each: each.at), context.by.profile.zone, with_ids=True)
    return "\n".join(filter(None, [framed, *notes]))


def for_command(asked: Asked, cwd: str, *, anywhere: bool, by: Actor) -> str:
    """Asks the hub, if it runs. `anywhere` lets a folder that is no workspace stand for all of them."""
    signed = signing.dumps([asked, cwd, anywhere], salt=_salt(by))
    answer = client.call("POST", "/past/search", by=by, signed=signed)
    return str(answer["text"]) if answer else _for_person(asked, cwd, anywhere, by)


def for_signed(signed: str, *, by: Actor) -> str:
    """A token is an agent's, and must not get past the switches. Signing takes the data folder's key."""
    try:
        asked, cwd, anywhere = signing.loads(signed, salt=_salt(by), max_age=2 * client.TIMEOUT_SECONDS)
    except signing.BadSignature as error:
        raise Forbidden("Only `memoryhub search` may ask this, with the hub's own secret key.") from error
    return _for_person(Asked(*asked), cwd, anywhere, by)


def _salt(by: Actor) -> str:
    return f"past search {by.profile.uid} {by.user.pk}"


def _for_person(asked: Asked, cwd: str, anywhere: bool, by: Actor) -> str:
    period = lookup.period(by.profile, asked.since, asked.until)
    context = conversations.find(Place(cwd=cwd), by=by)
    reaches = [reach.of_person(context.workspace, by=by)] if context.workspace else []
    if anywhere and not reaches:
        reaches, _ = lookup.latest_workspaces(by)
    if checkout := reach.checkout_of(context):
        here = Reach(by.profile, by.user, context.workspace, checkout=checkout)
        reaches = [here] if context.workspace else [here, *reaches]
    if not reaches and not anywhere:
        raise Invalid(f"No conversation has been held in {cwd}. --cwd names another folder.")
    if asked.open:
        opened = lookup.open_more(reaches, asked.open)
        return "\n".join([_listed(opened.excerpt, by), *_ways_on(opened, "--open")])
    found = lookup.look_up(reaches, asked.query, period, count=asked.limit)
    parts = [_listed(each.excerpt, by, each.reach) + "\n" for each in found]
    last = "--open ID shows more of one." if found else _nothing(asked)
    return "\n".join([*parts, last, *_limits(reaches, asked, found)])


def _listed(excerpt: Excerpt, by: Actor, where: Reach | None = None) -> str:
    workspace = f", {where.workspace.name}" if where and where.workspace else ""
    return (
        f"{excerpt.id} ({excerpt.at.astimezone(by.profile.zone):%Y-%m-%d %H:%M}{workspace})\n{excerpt.text}"
    )


def _ways_on(opened: lookup.Opened, option: str) -> list[str]:
    ways = (("Earlier", opened.before), ("Later", opened.after))
    return [f"{label} turns: {option} {name}" for label, name in ways if name]


def _nothing(asked: Asked) -> str:
    return "Nothing in past work matches" + (" in that time." if asked.since or asked.until else ".")


def _limits(reaches: Sequence[Reach], asked: Asked, found: list[lookup.Found]) -> list[str]:
    notes = []
    if found and all(each.by_meaning_alone for each in found):
        notes.append("Nothing has the query's words. These come nearest in meaning, and may be unrelated.")
    if asked.query.strip() and runtime.encoder is None:
        notes.append("This search went by keywords alone.")
    if any(map(lookup.count_unindexed, reaches)):
        notes.append("Some past work is still being indexed. Search again in a moment.")
    return notes
