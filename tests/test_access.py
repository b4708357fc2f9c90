"""Every URL that the hub has, as each role and as an outsider."""

import json
import re
from contextlib import suppress
from itertools import product

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import NoReverseMatch, URLResolver, get_resolver, reverse

from memories.models import Evidence, Job, Memory, Recall, Turn, User
from memories.models.actors import Actor
from memories.recall import feedback
from memories.store import actions, persona, profiles
from refine.models import Candidate
from tests.support.agent import Agent

pytestmark = pytest.mark.slow

PRIVATE = {
    f"private{word}"
    for word in ("persona", "ephemeral", "proposal", "turn", "quote", "message", "job", "draft", "wording")
}
SHARED = {"sharedfact", "sharedrule", "sharedproject"}
SHARED_TABLES = ("Memory", "Revision", "PersonaFile", "Tombstone", "WorkspaceKey", "Workspace")
MEMBERS_TABLES = ("Conversation", "Turn", "Evidence", "Recall", "Dismissal", "Job", "Candidate")
# One form that means something to as many views as possible.
FORM = {
    "text": "Changed",
    "name": "changed",
    "kind": "general",
    "priority": "low",
    "confirm": "default",
    "action": "trash",
    "decision": "accept",
    "numbers": [1, 2, 3, 4],
    "number": [1, 2, 3, 4],
    "username": "outsider",
    "role": "owner",
    "message": "deploy",
    "draft": "Be brief",
    "post": "yes",
    "past_work": "off",
}


@pytest.fixture
def seeded(client, me, monkeypatch):
    """The local user's shared and private things. Returns the values worth trying in a URL."""
    agent = Agent(client, me, session="first", cwd="/projects/sharedproject")
    agent.save("deploy sharedfact")
    agent.save("deploy privatepersona", kind="persona", source="user")
    agent.save("deploy privateephemeral", kind="ephemeral")
    agent.save("deploy privateproposal", kind="global")
    persona.save("rules", "sharedrule", by=me)
    agent.section()
    agent.recall("deploy sharedfact privatemessage", turn=1)
    agent.call("post", "/turns", turn=1, messages=[{"role": "user", "text": "deploy privateturn"}])
    mine, fact = {"profile": me.profile, "user": me.user}, Memory.objects.get(number=1)
    feedback.dismiss(Recall.objects.get(), fact, by=me)
    turn, recall = Turn.objects.get(), Recall.objects.get()
    excerpt = {"id": f"conversation:{turn.conversation_id}:1-1", "keys": [f"t{turn.pk}"], "later": False}
    recall.excerpts = [excerpt]
    recall.save()
    monkeypatch.setitem(FORM, "excerpt", excerpt["id"])
    monkeypatch.setitem(FORM, "keys", excerpt["keys"][0])
    Evidence.objects.create(**mine, memory=fact, turn=Turn.objects.get(), quote="privatequote")
    job = Job.objects.create(**mine, task="x", state="failed", error="privatejob")
    Candidate.objects.create(
        **mine,
        file_name="rules",
        variant=1,
        depth="balanced",
        job=job,
        draft="privatedraft",
        text="privatedraft",
    )
    actions.edit(fact, by=me, kind="persona", text="deploy privatewording")
    actions.edit(fact, by=me, kind="project", workspace=fact.workspace, text=fact.text)
    ours = [model for model in apps.get_models() if model._meta.app_label in ("memories", "refine")]
    return {model: list(model._base_manager.values_list("pk", flat=True)) for model in ours}


def named_routes(resolver, namespace="", arguments=()):
    for entry in resolver.url_patterns:
        own = (*arguments, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from named_routes(entry, f"{entry.namespace}:" if entry.namespace else namespace, own)
        elif entry.name:
            yield namespace + entry.name, own


def every_url(keys):
    ids = {pk for pks in keys.values() for pk in pks if isinstance(pk, int)}
    values = {
        "profile": ["default"],
        "name": ["rules", "memory_search"],
        "number": [1, 2, 3, 4],
        "into": [1, 2],
    }
    values |= {"app_label": ["memories"], "format": ["json", "markdown", "md", "csv"]}
    for name, arguments in named_routes(get_resolver()):
        if name.endswith(("logout", "sign-out", "view_on_site")):
            continue
        own = [pks for model, pks in keys.items() if name.startswith(f"admin:{model._meta.db_table}_")]
        urls = []
        for chosen in product(*(values.get(argument, own[0] if own else ids) for argument in arguments)):
            with suppress(NoReverseMatch):
                urls.append(reverse(name, kwargs=dict(zip(arguments, chosen, strict=True))))
        assert urls or own == [[]], f"Give this test a value for one of {arguments} in {name}"
        yield from urls
    for field in ("memory.workspace", "conversation.workspace"):
        model, name = field.split(".")
        yield f"{reverse('admin:autocomplete')}?app_label=memories&model_name={model}&field_name={name}"


def contents(names, **only):
    """The rows of some tables, without the counters that reading moves."""
    moving = {"recall_count", "read_count", "last_used_at", "revision", "last_number"}
    return {
        model.__name__: [
            {name: value for name, value in row.items() if name not in moving}
            for row in model._base_manager.filter(**only).order_by("pk").values()
        ]
        for model in apps.get_models()
        if model.__name__ in names
    }


def walk(user, token, keys, watch):
    """Returns the marked words that any response held, and the requests that changed what `watch` reads."""
    browser = Client(headers={"Authorization": f"Bearer {token}"})
    if user:
        User.objects.filter(pk=user.pk).update(is_staff=True)
        browser.force_login(user)
    seen, changed, before = set(), set(), watch()
    for url in dict.fromkeys(every_url(keys)):
        requests = [("GET", lambda url: browser.get(url))]
        requests.append(
            ("GET ?q", lambda url: browser.get(url, {"q": "deploy", "scope": "all", "session": "first"}))
        )
        if url.startswith("/api/"):
            body = json.dumps(
                {**FORM, "source": "user", "session": "first", "arguments": {"query": "deploy"}}
            )
            requests += [
                (verb, lambda url, verb=verb, body=body: browser.generic(verb, url, body, "application/json"))
                for verb in ("POST", "PATCH", "PUT", "DELETE")
            ]
        else:
            selected = {"_selected_action": keys[Memory], "index": 0}
            requests.append(("POST", lambda url, selected=selected: browser.post(url, FORM | selected)))
        for verb, send in requests:
            with transaction.atomic():
                response = send(url)
                assert response.status_code < 500, (verb, url)
                seen |= set(
                    re.findall(r"(?:private|shared)[a-z]+", response.getvalue().decode(errors="replace"))
                )
                if not verb.startswith("GET") and watch() != before:
                    changed.add(f"{verb} {url}")
                transaction.set_rollback(True)
    return seen & (PRIVATE | SHARED), changed


def private_things(me):
    return contents(MEMBERS_TABLES, user=me.user), contents(["Memory"], owner=me.user)


def test_the_walk_finds_everything_for_the_person_it_belongs_to(seeded, me, client):
    seen, changed = walk(me.user, Agent(client, me).token, seeded, lambda: private_things(me))
    assert seen == PRIVATE | SHARED
    assert len(changed) > 5


def test_another_owner_shares_the_profile_but_nothing_private(seeded, me, member, client):
    owner = member("owner")
    seen, changed = walk(owner.user, Agent(client, owner).token, seeded, lambda: private_things(me))
    assert (seen, changed) == (SHARED, set())


def test_an_editor_changes_no_settings_or_members(seeded, me, member, client):
    editor = member("editor")

    def watch():
        settings = contents(["Profile"], pk=me.profile.pk), contents(["Route"])
        return private_things(me), settings, contents(["Membership"], profile=me.profile, user=me.user)

    assert walk(editor.user, Agent(client, editor).token, seeded, watch) == (SHARED, set())


def test_a_viewer_changes_nothing_shared(seeded, me, member, client):
    viewer = member("viewer")

    def watch():
        return (
            private_things(me),
            contents(SHARED_TABLES, profile=me.profile),
            contents(["Profile"], pk=me.profile.pk),
        )

    assert walk(viewer.user, Agent(client, viewer).token, seeded, watch) == (SHARED, set())


@pytest.mark.parametrize("who", ["nobody", "a user", "a superuser"])
def test_an_outsider_sees_and_changes_nothing(seeded, me, client, who):
    user = User.objects.create_user("outsider", is_superuser=who == "a superuser")
    token = Agent(client, Actor.of(user, profiles.create("theirs", owner=user))).token

    def watch():
        shared = contents((*SHARED_TABLES, *MEMBERS_TABLES, "Membership", "Route"), profile=me.profile)
        return shared, contents(["Profile"], pk=me.profile.pk)

    anonymous = who == "nobody"
    assert walk(None if anonymous else user, "" if anonymous else token, seeded, watch) == (set(), set())
