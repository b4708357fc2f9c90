"""Fills a profile with the invented examples in examples.toml, through the actions that real use takes."""

import tomllib
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Any

from django.db import transaction
from django.utils import timezone

from memories.capture import turn_log
from memories.errors import Conflict
from memories.models import Evidence, Memory, PersonaFile, Profile, Source, State, Token, Turn
from memories.models.actors import Actor
from memories.places import conversations, workspaces
from memories.places.conversations import Context
from memories.places.place import Place
from memories.prompt import section
from memories.recall import for_message
from memories.store import actions, persona, tokens
from refine.models import Candidate, ModelCall, Purpose

Example = dict[str, Any]
# No model was called. The name says so wherever it shows.
MODEL = "demo-model"


def is_in(profile: Profile) -> bool:
    return profile.model_calls.filter(model=MODEL).exists()


@transaction.atomic
def fill(by: Actor) -> None:
    if by.profile.revision or by.profile.conversations.exists():
        raise Conflict(f"The profile {by.profile.name} has data of its own. Choose another with --profile.")
    Filler(by, tomllib.loads(files(__name__).joinpath("examples.toml").read_text(encoding="utf-8"))).run()


class Filler:
    def __init__(self, by: Actor, examples: Example) -> None:
        self.by, self.examples = by, examples
        self.named: dict[str, Memory] = {}

    def run(self) -> None:
        for name, versions in self.examples["persona_files"].items():
            for text in versions:
                persona.save(name, text, by=self.by)
        self.by.profile.revisions.update(at=ago(45))
        for key, example in self.examples["workspaces"].items():
            workspace = conversations.enter(self.context(key)).workspace
            assert workspace
            workspaces.edit(workspace, by=self.by, aliases=example.get("aliases", []))
        for example in self.examples["memories"]:
            self.add_memory(example)
        for number, example in enumerate(self.examples["conversations"], 1):
            self.add_conversation(f"demo-{number}", example)
        self.add_spending()
        self.add_token()
        file_name = PersonaFile.Name.RULES
        fields = {
            "variant": 1,
            "depth": Candidate.Depth.BALANCED,
            "model": MODEL,
            **self.examples["candidate"],
        }
        self.by.profile.candidates.create(user=self.by.user, file_name=file_name, **fields)

    def context(self, workspace: str, session: str = "") -> Context:
        example = self.examples["workspaces"][workspace]
        folder, remote = example["folder"], example.get("remote", "")
        return conversations.find(Place(session, folder, git_root=folder, git_remote=remote), by=self.by)

    def add_memory(self, example: Example) -> None:
        by, at = self.by.through(example.get("source", Source.USER)), ago(example["days"])
        workspace = self.context(example["workspace"]).workspace if "workspace" in example else None
        expires_at = ago(-example["expires_in"]) if "expires_in" in example else None
        first = example.get("earlier") or example["text"]
        memory = actions.remember(
            first, by=by, workspace=workspace, expires_at=expires_at, **_fields(example)
        ).memory
        memory.revisions.update(at=at)
        actions.edit(memory, by=self.by, text=example["text"], state=example.get("state", memory.state))
        memory.revisions.exclude(before=None).update(at=at + timedelta(hours=5))
        Memory.objects.filter(pk=memory.pk).update(created_at=at, updated_at=at, stated_at=at)
        self.named[example.get("name", "")] = memory

    def add_conversation(self, session: str, example: Example) -> None:
        start = ago(example["days"])
        section.for_conversation(self.context(example["workspace"], session))
        for number, turn in enumerate(example["turns"], 1):
            context, at = self.context(example["workspace"], session), start + timedelta(minutes=4 * number)
            answer = for_message.recall(turn["user"], context.place, by=context.by, turn_number=number)
            self.by.profile.recalls.filter(uid=answer.id).update(at=at)
            Memory.objects.filter(recalls__uid=answer.id).update(last_used_at=at)
            messages = [
                {"role": role, "text": turn[role]} for role in ("user", "tool", "assistant") if role in turn
            ]
            distilled_at = None if example.get("waiting") else at
            turn_log.record_many(
                context, [turn_log.Exchange(number, messages, at, "demo", MODEL, distilled_at)]
            )
            for proposal in turn.get("proposals", []):
                self.propose(
                    proposal, context, Turn.objects.get(conversation=context.conversation, number=number)
                )
        self.by.profile.conversations.filter(session=session).update(started_at=start, active_at=at)

    def propose(self, example: Example, context: Context, turn: Turn) -> None:
        by = self.by.through(example.get("source", Source.DISTILL))
        if "edits" in example:
            memory = actions.edit(self.named[example["edits"]], by=by, text=example["text"]).memory
        else:
            memory = actions.remember(
                example["text"],
                by=by,
                workspace=context.workspace,
                conversation=context.conversation,
                turn_number=turn.number,
                replaces=self.named[example["replaces"]] if "replaces" in example else None,
                **_fields(example),
            ).memory
        quote = {"turn": turn, "quote": example["quote"], "said_at": turn.at}
        Evidence.objects.create(profile=by.profile, user=by.user, memory=memory, **quote)
        Memory.objects.filter(pk=memory.pk, state=State.PENDING).update(created_at=turn.at)

    def add_spending(self) -> None:
        for days, spent in enumerate(self.examples["tokens_spent"]):
            times = dict.fromkeys(("created_at", "deadline", "finished_at"), ago(days))
            call = {
                "purpose": Purpose.DISTILL,
                "provider": "demo",
                "model": MODEL,
                "state": ModelCall.State.DONE,
            }
            self.by.profile.model_calls.create(user=self.by.user, tokens=spent, **call, **times)

    def add_token(self) -> None:
        # Its secret is thrown away, so nothing can use it.
        digest = tokens.digest(tokens.issue("Example: DSH on this computer", by=self.by))
        Token.objects.filter(digest=digest).update(created_at=ago(45), last_used_at=ago(0.02))


def ago(days: float) -> datetime:
    return timezone.now() - timedelta(days=days)


def _fields(example: Example) -> Example:
    return {
        name: example[name]
        for name in ("kind", "title", "tags", "cues", "priority", "pinned")
        if name in example
    }
