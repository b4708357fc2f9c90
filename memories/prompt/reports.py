"""What a save did, in English, for an agent or a terminal."""

from memories.models import Kind, Memory, State
from memories.prompt import framing
from memories.store.actions import Outcome, Saved

SENSITIVE = (
    "It is marked sensitive: secrets in it are masked, and no agent sees it "
    "until the user releases it in MemoryHub."
)
_SCOPES = {
    Kind.GLOBAL: "global: in every conversation",
    Kind.PERSONA: "persona: in every conversation of this user",
    Kind.GENERAL: "general: in any workspace, when relevant",
    Kind.EPHEMERAL: "ephemeral: in this conversation only",
}


def describe_scope(memory: Memory) -> str:
    if memory.workspace:
        when = "always" if memory.pinned else "when relevant"
        return f"project: in workspace {framing.contained(memory.workspace.name)} only, {when}"
    return _SCOPES[Kind(memory.kind)]


def describe_guard(memory: Memory) -> str:
    held = (("changing", memory.paths), ("running", memory.commands))
    calls = " or ".join(f"{verb} {', '.join(items)}" for verb, items in held if items)
    return (
        f"It is a guard: {framing.contained(calls)} waits for the user, who can turn that off in MemoryHub."
    )


def describe_save(saved: Saved, *, review_url: str = "") -> str:
    memory = saved.memory
    name = f"#{memory.number} ({describe_scope(memory)})"
    if saved.outcome == Outcome.DECLINED:
        return "Not saved: the user rejected or retired this. They can save it by writing “remember: …”."
    if memory.state == State.PENDING:
        text = f"Not in effect yet: proposal {name} waits for the user's review. {review_url}".strip()
    elif saved.outcome == Outcome.EXISTS:
        text = f"Already saved as {name}."
    elif memory.in_use:
        text = f"Saved as {name}."
        if memory.target and memory.target.state == State.REPLACED:
            text += f" It replaces #{memory.target.number}."
    else:
        text = f"#{memory.number} is now {memory.state}. The user can restore it in MemoryHub."
    if memory.sensitive:
        return f"{text} {SENSITIVE}"
    return f"{text} {describe_guard(memory)}" if memory.guard and memory.in_use else text
