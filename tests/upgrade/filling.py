"""Uses a hub as people do, through commands, the API, pages and DSH, until it holds some of everything."""

import json
import re

from tests.support.dsh import Dsh
from tests.support.hub import wait_for
from tests.support.pages import Pages
from tests.upgrade.releases import make_repository, tables

REMOTE = "https://git.example.com/team/blog.git"
SHOP = {"cwd": "/projects/shop", "git_root": "/projects/shop", "git_remote": "git@example.com:team/shop.git"}
MEMBER, PASSWORD = "小林", "an invented pass phrase"
RULES = "Answer in Chinese.\n不要使用 force push。"
STAGING = "The staging database listens on port 6543"
BLOG = "The blog is published with hugo deploy"
ERASED = "Our acquisition target is Northwind Traders"
UPLOADED = "Invoices are numbered from 7000"
SPOOLED = "This was said while the hub was stopped"
QUOTE, DISTILLED = "we release on Thursdays", "Releases go out on Thursdays"
REFINED = "- Keep commits small."
# Whose view of which profile each export is.
EXPORTS = {"default": [], "member": ["--user", MEMBER], "demo": ["--profile", "demo"]}


def reply(request):
    """Answers a refinement, a distillation or a request for cues."""
    asked = request["messages"][-1]["content"]
    if "<draft>" in asked:
        return REFINED
    if numbers := re.findall(r'<memory number="(\d+)"', asked):
        entries = [{"number": int(each), "tags": ["cued"], "cues": ["a made-up cue"]} for each in numbers]
    else:
        entries = [{"text": DISTILLED, "kind": "general", "quote": QUOTE}] * (QUOTE in asked)
    return json.dumps({"memories": entries})


def fill(hub, model):
    """Leaves the hub stopped, with work waiting. Returns the secrets that the hub does not keep."""
    hub.start()
    pages = Pages(hub)
    pages.post("settings/model/", purpose="any", url=model.url, model=model.name, key=model.key)
    pages.post("settings/model/", purpose="refine", model="another-model")
    pages.post("settings/", group="prompt", always_on_bytes=9000, contents_bytes=512)
    pages.post("settings/", group="general", enabled="on", time_zone="Asia/Shanghai")
    hub.run("demo")
    for name, text in (
        ("rules", "Be brief."),
        ("rules", RULES),
        ("persona", "A reviewer."),
        ("note", "备注"),
    ):
        (file := hub.home.parent / "persona.md").write_text(text, encoding="utf-8")
        hub.run("persona", name, "--set", file)
    _memories(hub, pages)
    _conversations(hub, pages)
    secrets = _people(hub, pages)
    pages.post("persona/note/refine/", text="Commit little and often")
    wait_for(lambda: REFINED[2:] in pages.get("persona/note/"))
    _dsh(hub)
    _waiting_work(hub)
    return secrets


def _save(hub, text, **fields):
    return hub.call("POST", "/memories", text=text, **{"source": "user"} | fields)["number"]


def _last(hub, table, **values):
    return max(row["id"] for row in tables(hub)[table] if values.items() <= row.items())


def _memories(hub, pages):
    _save(hub, STAGING, title="Staging", tags=["db", "数据库"], cues=["which port?"], priority="high")
    _save(hub, "我是后端工程师，喜欢简洁的回答", kind="persona")
    _save(hub, "Deploy the shop with:\n\n    make ship ENV='prod' \\\n      --yes 🚀", pinned=True, **SHOP)
    _save(hub, "Only for this conversation", kind="ephemeral", session="first", **SHOP)
    _save(hub, "The certificate lasts for years", ttl_days=3650, priority="low")
    _save(hub, "This has expired", ttl_days=0.00001)
    _save(hub, "The agent noted that the linter is slow", source="agent", **SHOP)
    edited = _save(hub, "Logs are kept for a week")
    hub.call("PATCH", f"/memories/{edited}", source="user", text="Logs are kept for a month")
    for action in ("done", "disable", "trash", "hide"):
        pages.post("memories/act/", action=action, number=_save(hub, f"A memory to {action}"))
    for decision in ("accept", "reject", None):
        number = _save(hub, f"A rule that the agent proposed: {decision}", kind="global", source="agent")
        if decision:
            pages.post(f"review/{number}/decide/", decision=decision)
    rule = _save(hub, "Never commit to main", kind="global")
    hub.call("PATCH", f"/memories/{rule}", text="Never commit to main or release")
    hub.call("DELETE", f"/memories/{rule}")
    kept, merged = _save(hub, "Use pnpm", tags=["js"]), _save(hub, "Always use pnpm", tags=["tools"])
    pages.post(f"memories/{merged}/merge/{kept}/")
    pages.post("memories/act/", action="trash", number=(erased := _save(hub, ERASED)))
    pages.post(f"memories/erase/?number={erased}")
    _save(hub, "The old tool is written in Perl", cwd="C:\\Users\\张三\\旧工具")
    pages.post(f"workspaces/{_last(hub, 'memories_workspace')}/", name="旧工具", aliases="legacy\nold tool")


def _turn(hub, session, number, text, **place):
    messages = [
        {"role": "user", "text": text},
        {"role": "tool", "text": "bash: 3 passed"},
        {"role": "assistant", "text": "好的。"},
    ]
    fields = {"turn": number, "messages": messages, "provider": "deepseek", "model": "deepseek-flash"}
    assert hub.call("POST", "/turns", session=session, **fields, **place)["stored"]


def _conversations(hub, pages):
    hub.call("GET", "/section", session="first", **SHOP)
    asked = "Which port does the staging database listen on?"
    answer = hub.call("POST", "/recall", session="first", message=asked, turn=1, **SHOP)
    pages.post(f"recalls/{_last(hub, 'memories_recall')}/unhelpful/{answer['memories'][0]['number']}/")
    _turn(hub, "first", 1, asked, **SHOP)
    _turn(hub, "first", 2, "Remember that the shop's prices include tax.", **SHOP)
    _turn(hub, "fork", 3, "Try it another way", parent="first", created_at=1_760_000_000_000, **SHOP)
    hub.call("PUT", "/conversation/workspace", session="bound", cwd="/scratch", name="shop")
    _turn(hub, "deleted", 1, "Nothing worth keeping", **SHOP)
    pages.post(f"conversations/{_last(hub, 'memories_conversation', session='deleted')}/delete/")
    hub.run("distill")


def _people(hub, pages):
    hub.run("account", MEMBER, "--role", "editor", "--password-stdin", input=PASSWORD)
    hub.run("remember", "The member prefers tabs", "--kind", "persona", "--user", MEMBER)
    hub.run("remember", "The member shared the VPN's name", "--user", MEMBER)
    tokens = {"owner": hub.token(), "member": hub.run("token", "--user", MEMBER, "--name", "笔记本")}
    tokens["revoked"] = hub.run("token", "--name", "lost")
    pages.post(f"settings/tokens/{_last(hub, 'memories_token')}/revoke/")
    return {"tokens": tokens}


def _dsh(hub):
    make_repository(project := hub.home.parent / "blog", REMOTE)
    hub.run("remember", BLOG, "--cwd", project)
    hub.run("connect", "--no-import", "--timeout", 30_000)
    with Dsh(hub.env["DSH_HOME"], project) as dsh:
        chat = dsh.start().chat()
        waiting = hub.call("GET", "/status")["undistilled"]
        assert BLOG in chat.say("How is the blog published?")
        wait_for(lambda: hub.call("GET", "/status")["undistilled"] > waiting and tables(hub)["refine_bridge"])
        hub.run("stop")
        chat.say(SPOOLED)
        wait_for(lambda: list(hub.home.glob("bridge/spool/*/*.json")))


def _waiting_work(hub):
    """With no worker, every kind of job and scheduled task stays in the queue."""
    hub.start("--only", "web")
    pages = Pages(hub)
    _turn(hub, "first", 3, f"As you know, {QUOTE}.", **SHOP)
    pages.post("review/distill/")
    pages.post("cues/")
    pages.post("persona/rules/refine/", text="Small commits please")
    pages.post("transfer/upload/", files={"files": ("notes.md", f"- {UPLOADED}\n")})
    hub.stop()
    hub.python(
        "from django_q.scheduler import Schedule, scheduler, timezone\n"
        "Schedule.objects.update(next_run=timezone.now()); scheduler()"
    )
