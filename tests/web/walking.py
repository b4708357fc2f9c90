"""The addresses of a profile's pages, for tests and the benchmark that visit them all."""

from memories.views.base import page_url

WITHOUT_ARGUMENTS = (
    *("overview", "review", "memories", "duplicates", "preview", "conversations", "workspaces"),
    *("outdated", "settings", "model", "tokens", "members", "profile"),
)


def pages(by):
    """From a name to a path, for a profile that has some of everything."""
    profile = by.profile
    found = {name: page_url(by, name) for name in WITHOUT_ARGUMENTS}
    memory = profile.memories.filter(state="active").order_by("-recall_count", "number").first()
    return found | {
        "memory": page_url(by, "memory", memory.number),
        "conversation": page_url(by, "conversation", profile.conversations.earliest("pk").pk),
        "workspace": page_url(by, "workspace", profile.workspaces.earliest("pk").pk),
        "trash": found["memories"] + "?state=trashed",
        "never used": found["memories"] + "?used=never",
        "expired": found["memories"] + "?expiry=expired",
        "sensitive": found["memories"] + "?sensitive=yes",
        "always on": found["memories"] + "?kind=always",
        "memories of a workspace": found["memories"] + f"?workspace={profile.workspaces.earliest('pk').pk}",
        "memory search": found["memories"] + "?q=deploy",
        "turn search": found["conversations"] + "?q=deploy",
    }


def page_paths(by):
    return list(pages(by).values())
