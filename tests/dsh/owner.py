"""Acts on a running hub's database as its user, from one long-lived process: a new one each time is slow."""

import ast
import io
import json
import subprocess
import sys
import traceback
import uuid
from importlib import import_module

MODULES = (
    "store.actions",
    "store.erasing",
    "store.persona",
    "store.profiles",
    "store.tokens",
    "places.workspaces",
)


class Owner:
    def __init__(self, hub):
        self.hub, self.profile = hub, "default"
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=hub.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.communicate()

    def do(self, code, **names):
        """Runs code with `me`, the models and the actions at hand, and returns its last value."""
        print(json.dumps([code, self.profile, names]), file=self._process.stdin, flush=True)
        succeeded, value = json.loads(self._process.stdout.readline())
        assert succeeded, value
        return value

    def run(self, *arguments):
        """Runs a command and returns its output."""
        return self.do("run(*arguments)", arguments=[str(argument) for argument in arguments])

    def connect(self, *options):
        """Connects DSH to a new profile. A busy test machine needs more patience than the default."""
        self.profile = f"p{uuid.uuid4().hex[:8]}"
        usual = ("--no-autostart", "--no-import", "--timeout", 30_000)
        return self.run("connect", "--profile", self.profile, *usual, *options)

    def remember(self, text, kind="general"):
        return self.do("actions.remember(text, kind=kind, by=me).memory.number", text=text, kind=kind)

    def write_rules(self, text):
        self.do("persona.save('rules', text, by=me)", text=text)

    def configure(self, **changes):
        self.do("profiles.configure(by=me, **changes)", changes=changes)

    def memories(self):
        return self.do("list(me.profile.memories.order_by('number').values())")

    def turns(self):
        return self.do("list(me.profile.turns.order_by('at').values())")


def _serve():
    from memoryhub import cli

    cli.set_up(None)
    from django.core.management import call_command

    from memories import models
    from memories.models.actors import Actor

    def run(*arguments):
        call_command(*arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    shared = (
        vars(models)
        | {name.split(".")[1]: import_module(f"memories.{name}") for name in MODULES}
        | {"run": run}
    )
    for line in sys.stdin:
        code, profile_name, names = json.loads(line)
        try:
            user = shared["profiles"].local_user()
            profile = models.Profile.objects.filter(name=profile_name).first()
            scope = shared | names | {"me": profile and Actor.of(user, profile)}
            *steps, last = ast.parse(code).body
            exec(ast.unparse(steps), scope)
            answer = True, eval(ast.unparse(last), scope)
        except Exception:
            answer = False, traceback.format_exc()
        print(json.dumps(answer, default=str), flush=True)


if __name__ == "__main__":
    _serve()
