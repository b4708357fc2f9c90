from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from memoryhub import confirmations
from memoryhub.dsh import connecting, old_plugins
from memoryhub.dsh.homes import patch_path, profile_names
from memoryhub.dsh.old_plugins import Switch


class Command(BaseCommand):
    help = "Take the bridge out of DSH and revoke its token. Your memories stay."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--dsh-profile", default="", metavar="D", help="end only this DSH profile's own connection")
        add("--switch-on-old", action=BooleanOptionalAction, help="switch the old plugins on, without asking")

    def handle(self, *args: Any, **options: Any) -> None:
        name, lines = options["dsh_profile"], []
        homes = connecting.connected_homes()
        for home in homes:
            lines += connecting.disconnect(home, name)
        self.stdout.write("\n".join(lines) or "DSH is not connected.")
        patches = {
            patch_path(home, each)
            for home in homes
            for each in ([name] if name else ["", *profile_names(home)])
        }
        if switches := [switch for switch in old_plugins.switched_off() if Path(switch.patch) in patches]:
            self.offer_switching_on(switches, options["switch_on_old"])

    def offer_switching_on(self, switches: list[Switch], flag: bool | None) -> None:
        names = ", ".join(sorted({switch.row_id for switch in switches}))
        if not confirmations.agrees(f"`connect` switched off {names}. Switch them back on?", flag):
            self.stdout.write(
                f"Still switched off: {names}. `memoryhub disconnect --switch-on-old` undoes that."
            )
            return
        for switch in switches:
            old_plugins.switch_on(switch)
            self.stdout.write(f"Switched {switch.row_id} back on in {switch.patch}.")
