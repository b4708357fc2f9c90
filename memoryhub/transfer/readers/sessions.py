"""DSH's session logs, and the hub's archives of turns. It keeps of a turn what the bridge would have kept."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from memories.errors import Invalid
from memoryhub.tools import TOOLS
from memoryhub.transfer.readers.lines import objects_in
from memoryhub.transfer.readers.values import count_in, parse, problem_of, text_in, time_in
from memoryhub.transfer.records import Bundle, Count, EpochMs, MessageRecord, Ref, TurnRecord

VERSION = 4


def read(path: Path) -> Bundle:
    bundle = Bundle()
    events = objects_in(path, bundle)
    header = next(events, {})
    session = text_in(header.get("id")) if header.get("type") == "session" else ""
    # The earliest logs have no version in their name, and records of other shapes.
    if not (session or path.name.startswith("session.jsonl")):
        raise Invalid(_("The log does not begin with a session's header."), code="damaged")
    if not session or count_in(header.get("version")) != VERSION:
        bundle.skip(
            session or path.parent.name,
            _("Only session logs of format 4 can be read, and this is in another."),
        )
    elif header.get("origin") == "subagent":
        bundle.skip(
            session, _("A subagent's task is not your words, and its result is in the parent's turn.")
        )
    else:
        try:
            log = _Log(_conversation(bundle, session, header.get("createdAt"), header.get("cwd")))
            for event in events:
                log.add(event)
        except (KeyError, TypeError, AttributeError, ValidationError):
            raise Invalid(_("An event in the log is not as DSH writes it."), code="damaged") from None
        if log.unfinished:
            bundle.skip(f"{session} #{log.turns.pop().number}", _("The turn has not finished."))
        bundle.turns = log.turns
    return bundle


def read_archive(path: Path) -> Bundle:
    turns: list[TurnRecord] = []
    bundle = Bundle(turns=turns)
    for position, line in enumerate(objects_in(path, bundle), 1):
        try:
            session = parse(str, line.get("session"))
            conversation = _conversation(bundle, session, line.get("created_at"), line.get("cwd"))
            fields = {
                "conversation": conversation,
                "number": line.get("turn"),
                "distilled_at": line.get("at"),
            }
            turns.append(parse(TurnRecord, line | fields))
        except ValidationError as error:
            bundle.skip(f"{path.name}:{position}", problem_of(error))
    return bundle


def _conversation(bundle: Bundle, session: str, created: object, cwd: object) -> Ref:
    created_ms = parse(EpochMs, created or 0)
    return bundle.conversation_of(
        session, text_in(cwd), session_created=created_ms, started_at=time_in(created)
    )


@dataclass
class _Log:
    conversation: Ref
    turns: list[TurnRecord] = field(default_factory=list)
    unfinished: bool = False
    own_calls: set[str] = field(default_factory=set)

    def add(self, event: dict[str, Any]) -> None:
        kind, data, turns = event["type"], event.get("data") or {}, self.turns
        if kind == "turn/start":
            number, at = parse(Count, data["turn"]), time_in(event.get("time"))
            turns.append(TurnRecord(conversation=self.conversation, number=number, at=at, messages=[]))
            self.unfinished = True
        elif kind == "turn/end":
            self.unfinished = False
        elif kind == "session/end-seed" and data.get("inherited"):
            # So far this was a fork's copy of its parent's turns.
            turns.clear()
            self.unfinished = False
        # Anything but an append is compaction rewriting an earlier message.
        elif self.unfinished and event.get("surfaceOp", "append") == "append":
            self._add_to(turns[-1], kind, data)

    def _add_to(self, turn: TurnRecord, kind: str, data: dict[str, Any]) -> None:
        if kind == "user/message" and data["source"]["kind"] == "user":
            turn.messages.append(MessageRecord(role="user", text=_text(data)))
        elif kind == "assistant/message":
            source = data["message"].get("source") or {}
            turn.provider, turn.model = text_in(source.get("provider")), text_in(source.get("model"))
            turn.messages.append(MessageRecord(role="assistant", text=_text(data["message"])))
        elif kind == "tool/call" and data["name"] in TOOLS:
            self.own_calls.add(data["callId"])
        elif kind == "tool/result" and data["message"].get("toolCallId") not in self.own_calls:
            turn.messages.append(MessageRecord(role="tool", text=_text(data["message"])))


def _text(message: dict[str, Any]) -> str:
    return "\n".join(block["text"] for block in message["content"] if block["type"] == "text")
