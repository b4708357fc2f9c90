from typing import Any

from django.core.management import BaseCommand

from memoryhub.backups import store


class Command(BaseCommand):
    help = "Copy the database to the backups folder, and print the copy's path."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(str(store.make(store.Reason.MANUAL)))
