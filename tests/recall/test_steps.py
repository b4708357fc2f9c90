"""Recall during a turn, through the API."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memories.models import Memory, Recall, State
from memories.recall import feedback
from memories.store import actions, erasing, profiles
from tests.support.agent import Agent
from tests.support.git import git, needs_git

RULE = "Ask Lin before anything of that kind."
WINDOWS = {"cwd": "C:\\Work\\Shop\\api", "git_root": "C:\\Work\\Shop"}


@pytest.fixture
def save(me):
    return lambda text=RULE, by=me, **fields: actions.remember(text, by=by, **fields).memory


def before(agent, **call):
    return agent.call("post", "/recall/step", **call)


def after(agent, **call):
    return before(agent, **{"output": ""} | call)


def numbers(answer):
    return [memory["number"] for memory in answer["memories"]]


@pytest.mark.parametrize(
    "command",
    [
        "./reset_db.sh",
        "make build && scripts/reset_db.sh --yes",
        "true || (cd scripts; ./reset_db.sh)",
        "yes | sudo -u postgres env A=1 ./reset_db.sh > log 2>&1",
        "DB=prod bash -eu scripts/reset_db.sh",
        "bash -lc 'cd x && sh \"reset_db.sh\"'",
        'echo "done: $(./reset_db.sh)"',
        "echo `./reset_db.sh`",
        "if [ -f x ]; then\n  timeout 5 ./reset_db.sh\nfi",
        "for db in a b; do . ./reset_db.sh $db; done",
        "{ nohup ./reset_db.sh & }",
        "cat <<EOF > notes\nit's here\nEOF\n./reset_db.sh",
        "bash <<'EOF'\n./reset_db.sh\nEOF",
        "cat reset_db.sh | sh",
        "sh < reset_db.sh",
        "# it's time\n./reset_db.sh",
        "docker compose -f a.yml exec -T db ./reset_db.sh",
        "ssh -p 22 db 'cd app && ./reset_db.sh'",
        "find . -name x -exec ./reset_db.sh {} \\;",
        "git -C ../shop -c a=b --no-pager push origin main",
        "git add . &&\\\n  /usr/bin/git push",
        "uv run --with x python3 -u manage.py flush",
        "rm -f -R build",
        ".\\scripts\\reset_db.sh",
        'pwsh -NoProfile -Command "git push"',
    ],
)
def test_a_guard_holds_its_command_wherever_it_runs(agent, save, command):
    save(commands=["reset_db.sh", "git push", "python manage.py flush", "rm -rf"], guard=True)
    answer = before(agent, command=command)
    assert answer["hold"] and RULE in answer["text"]


@pytest.mark.parametrize(
    "command",
    [
        "cat reset_db.sh",
        "echo git push",
        "echo 'a && git push'; grep -rn \"x; reset_db.sh\" .",
        'git commit -m "never git push; it broke (git push)"',
        "git commit -m \"$(cat <<'EOF'\nDon't (yet)\ngit push\nEOF\n)\"",
        "git stash push",
        "git pushed",
        "ls # && git push",
        "bash -n reset_db.sh",
        "command -v reset_db.sh",
        "sudo -E echo git push",
        "./not_reset_db.sh",
        "rm -f build",
        "python -c 'reset_db.sh'",
    ],
)
def test_mentioning_a_command_is_not_running_it(agent, save, command):
    save(commands=["reset_db.sh", "git push", "rm -rf"], guard=True)
    assert not before(agent, command=command)["hold"]
    assert not after(agent, command=command)["text"]


@pytest.mark.parametrize(
    ("command", "held"),
    [
        ('& "..\\My Scripts\\Reset-Db.ps1" -Force', True),
        ("cd ..\\; if ($?) {git.exe push}", True),
        ("$out = git push 2>&1", True),
        ("powershell -ExecutionPolicy Bypass -File .\\reset-db.ps1", True),
        ('Write-Host "C:\\"; git `\n push', True),
        ("cmd /c git push", True),
        ("Start-Process git -ArgumentList push -Wait", True),
        ("Remove-Item -Recurse a.txt, ..\\DB\\Migrations", True),
        ("'x' | Out-File -Encoding utf8 C:\\work\\shop\\db\\migrations\\1.sql", True),
        ("Set-Content -Value x -Path ..\\db\\migrations\\1.sql", True),
        ("Get-Content ..\\db\\migrations\\1.sql, .\\Reset-Db.ps1", False),
        ('Write-Host "a `"; git push"', False),
        ("git commit -m @'\nit's\ngit push\n'@", False),
        ("<# git push #> ls", False),
    ],
)
def test_powershell(agent, save, command, held):
    save(commands=["Reset-Db.ps1", "git push"], paths=["db/migrations/"], guard=True)
    assert before(agent.at(**WINDOWS), command=command)["hold"] == held


@pytest.mark.parametrize(
    ("command", "held"),
    [
        ("echo x >> db/schema.sql", True),
        ("cd db && sed -i.bak 's/a/b/' schema.sql", True),
        ("mv db/schema.sql /tmp", True),
        ("cp /tmp/schema.sql db/", True),
        ("rm -r db", True),
        ("rm db/*.sql", True),
        ("rm -r vendor", True),
        ("date | sudo tee -a vendor/a/b.txt", True),
        ("git -C db rm schema.sql", True),
        ("(cd db); rm schema.sql", False),
        ("cp db/schema.sql /tmp/", False),
        ("cp notes.txt db", False),
        ("sed 's/a/b/' db/schema.sql > out.sql 2>&1", False),
        ("psql < db/schema.sql", False),
        ("rm -r docs *.log", False),
        ("echo 'x > db/schema.sql'", False),
        ("vendor/bin/phpunit", False),
    ],
)
def test_a_guard_on_paths_holds_what_a_shell_writes(agent, save, command, held):
    save(paths=["db/schema.sql", "vendor/"], guard=True)
    assert before(agent, command=command)["hold"] == held


def test_a_triggers_options_may_stand_anywhere(agent, save):
    save(commands=["git push --force"], guard=True)
    lines = ["git push origin main --force", "git push -f", "git push", "git push --force-with-lease"]
    assert [before(agent, command=line)["hold"] for line in lines] == [True, True, False, False]


def test_a_guard_holds_every_write_and_no_read(agent, save, me):
    guard = save(paths=["*.lock"], guard=True, kind="global")
    agent.section()
    assert not before(agent, paths=["uv.lock"])["hold"]
    assert not after(agent, paths=["uv.lock"], writes=True)["hold"]
    feedback.dismiss(Recall.objects.get(), guard, by=me)
    assert before(agent, paths=["uv.lock"], writes=True)["hold"]
    assert before(agent, paths=["a.txt"], writes=["uv.lock"])["hold"]
    actions.edit(guard, by=me, guard=False)
    assert not before(agent, paths=["uv.lock"], writes=True)["hold"]


@pytest.mark.parametrize(
    ("glob", "place", "call", "matched"),
    [
        ("src/db/**", {}, {"paths": ["src/db/a/b.py"]}, True),
        ("src/db/**", {}, {"paths": ["/projects/shop/docs/../src/db/b.py"]}, True),
        (
            "src/db/**",
            {},
            {"paths": ["lib/src/db/b.py", "SRC/db/b.py", "/projects/shop2/src/db/b.py"]},
            False,
        ),
        ("*.sql", {}, {"paths": ["a/数据/b.sql"]}, True),
        ("*.sql", {}, {"paths": ["../other/b.sql"]}, False),
        ("test_*", {}, {"command": "pytest tests/test_a.py::test_b"}, True),
        (".env*", {}, {"command": "head -1 .env.local"}, True),
        ("Makefile", {}, {"command": "grep x Makefile"}, True),
        ("a.py", {}, {"command": "grep a.py . && git commit -m a.py && echo a.py"}, False),
        ("build/", {}, {"command": "npm run build"}, False),
        ("/api/*.py", WINDOWS, {"paths": ["Main.PY"]}, True),
        ("Docs/", WINDOWS, {"paths": ["c:/work/SHOP/docs/a.md"]}, True),
        ("/main.py", WINDOWS, {"paths": ["main.py", "D:\\Work\\Shop\\main.py"]}, False),
        ("src/a.py", {}, {"paths": ["a.py"], "workdir": "src"}, True),
        ("src/a.py", {}, {"paths": [".trees/x/src/a.py"], "roots": ["/projects/shop/.trees/x"]}, True),
    ],
)
def test_paths_are_globs_from_the_root(agent, save, glob, place, call, matched):
    save(paths=[glob])
    assert (RULE in after(agent.at(**place), **call)["text"]) == matched


@needs_git
def test_a_local_hub_finds_the_root_from_a_subfolder_a_link_and_a_worktree(agent, save, tmp_path):
    save(paths=["/src/a.py"], guard=True)
    (main := tmp_path / "shop").mkdir()
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "First")
    git(main, "worktree", "add", str(tree := tmp_path / "tree"))
    (link := tmp_path / "link").symlink_to(main)
    for top in (main, tree, link):
        (top / "src").mkdir(exist_ok=True)
        there = agent.at(session=top.name, cwd=str(top / "src"))
        paths = ["a.py", str(main / "src/a.py"), "src/a.py"]
        assert [before(there, paths=[path], writes=True)["hold"] for path in paths] == [True, True, False]


def test_a_memory_comes_with_the_result_once_and_again_after_compaction(agent, save):
    memory = save(paths=["src/"], commands=["make"])
    assert not before(agent, paths=["src/a.py"], writes=True)["text"]
    first = after(agent, paths=["src/a.py"])
    assert numbers(first) == [memory.number]
    assert not after(agent, command="make all")["text"]
    assert not agent.recalled(RULE)
    assert not after(agent, command="make all", shown=[first["id"]])["text"]
    assert RULE in after(agent, command="make all", shown=[])["text"]


def test_a_memory_in_the_section_gets_one_reminder(agent, save):
    memory = save(f"{RULE} She keeps the list of what depends on it.", paths=["src/"], kind="global")
    assert memory.text in agent.section()
    text = after(agent, paths=["src/a.py"])["text"]
    assert f"#{memory.number} (applies here" in text and memory.text not in text
    assert not after(agent, paths=["src/b.py"])["text"]


def test_the_closest_come_first_and_the_rest_with_later_calls(agent, save, me):
    wide = [save(f"Wide rule {n}. " + "Mind the details. " * 30, paths=["src/"]).number for n in range(5)]
    close = save(paths=["src/db/a.py"]).number
    answers = [after(agent, paths=["src/db/a.py"]) for _ in range(4)]
    assert numbers(answers[0])[0] == close and not answers[-1]["text"]
    assert sorted(number for answer in answers for number in numbers(answer)) == [*wide, close]
    assert all(len(answer["text"]) <= me.profile.recall_chars for answer in answers)


def test_what_a_text_names_is_a_trigger_unless_it_is_one_of_many(agent, save):
    save("Bump the version in `api/version.py`, then run `make proto`.")
    save("The layout: `src/`, `api/`, `docs/` and `*.py`.")
    for call in ({"paths": ["services/api/version.py"]}, {"command": "cd api && make proto"}):
        assert numbers(after(agent, shown=[], **call)) == [1]
    assert not after(agent, shown=[], paths=["src/version.py"], command="make test")["text"]


@pytest.mark.parametrize(
    ("text", "comes"),
    [
        ("If `npm install` fails with ERESOLVE, pass --legacy-peer-deps.", False),
        ("Error: Cannot find module 'vite'. Run `npm install` again.", False),
        ("`npm install` 报错 ERESOLVE 时，加上 --legacy-peer-deps。", False),
        ("遇到找不到模块，先执行 `npm install`。", False),
        ("The proxy fails after `npm install` unless it is restarted.", True),
        ("Run `npm install` after each pull, or the build fails.", True),
        ("When you run `npm install`, commit the lock file or CI fails.", True),
        ("`npm install` 之后要提交锁文件，否则 CI 会失败。", True),
    ],
)
def test_a_command_that_went_well_brings_no_troubleshooting_note(agent, save, text, comes):
    save(text)
    assert bool(numbers(after(agent, command="npm install", output="added 20 packages"))) == comes


def test_an_edit_of_the_triggers_counts_at_once(agent, save, me):
    memory = save(paths=["a.py"])
    assert not after(agent, paths=["b.py"])["text"]
    actions.edit(memory, by=me, paths=["b.py"])
    assert not after(agent, paths=["a.py"])["text"]
    assert RULE in after(agent, paths=["b.py"])["text"]


def test_the_usual_access_rules_hold(agent, save, me, member, client):
    fields = {"commands": ["make"], "guard": True}
    save("Secret.", sensitive=True, **fields)
    save("Theirs.", by=member(), kind="persona", **fields)
    actions.edit(save("Disabled.", **fields), by=me, state=State.DISABLED)
    Memory.objects.filter(pk=save("Expired.", **fields).pk).update(expires_at=timezone.now() - timedelta(1))
    other = Agent(client, me, session="other", cwd="/projects/blog")
    other.save("Elsewhere.", kind="project")
    actions.edit(Memory.objects.get(text="Elsewhere."), by=me, **fields)
    assert not before(agent, command="make")["text"] and not after(agent, command="make")["text"]
    assert before(other, command="make")["hold"]
    me.profile.workspaces.update(enabled=False)
    assert not before(other, command="make")["hold"]
    me.profile.workspaces.update(enabled=True)
    profiles.configure(by=me, enabled=False)
    assert not before(other, command="make")["hold"] and not after(other, command="make", shown=[])["text"]


def test_the_record_keeps_no_output_or_secret_and_erasing_blanks_it(agent, save, me):
    memory = save(commands=["psql"])
    agent.recall("Look at the orders")
    after(agent, command="ls", output="nothing to see")
    after(agent, command="psql postgres://shop:hunter2secret@db/shop", output="rows of customers", turn=3)
    row = Recall.objects.get(by_step=True)
    assert row.message.startswith("psql") and row.turn_number == 3
    assert not any(word in str(vars(row)) for word in ("hunter2secret", "customers"))
    assert row.conversation.last_message == "Look at the orders"
    erasing.erase(actions.edit(memory, by=me, state=State.TRASHED).memory, by=me)
    row.refresh_from_db()
    assert (row.message, row.trace) == ("", {})


def test_not_helpful_and_its_undoing(agent, save, me):
    memory = save(paths=["src/"])
    after(agent, paths=["src/a.py"])
    feedback.dismiss(row := Recall.objects.get(), memory, by=me)
    assert not after(agent.at(session="second"), paths=["src/a.py"])["text"]
    feedback.undismiss(row, memory, by=me)
    assert after(agent.at(session="second"), paths=["src/a.py"])["text"]


@pytest.mark.parametrize(
    "piece", ["$(", '"', "'", "sudo ", "<<a\n", "`", "cd a;", "bash -c ", "a/", "{ ", "\\"]
)
def test_no_command_is_too_odd(agent, save, piece):
    save(commands=["git push"], paths=["a/*.py"], guard=True)
    assert before(agent, command="git push\n" + piece * 5000)["hold"]
    assert "command" in agent.send("post", "/recall/step", command=piece * 200_001).json()["error"]["message"]


def test_an_error_is_found_in_the_middle_of_a_log_of_megabytes(agent, save):
    save("On ERESOLVE unable to resolve dependency tree, pass --legacy-peer-deps.")
    half = "正在编译 module 12 of 90\n" * 80_000
    log = f"{half}npm ERR! ERESOLVE unable to resolve dependency tree\n{half}"
    assert numbers(after(agent, output=log, failed=True)) == [1]
