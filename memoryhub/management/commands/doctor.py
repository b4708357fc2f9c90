from typing import Any

from django.core.management import CommandError

from memories.management.base import ProfileCommand
from memoryhub import doctor


class Command(ProfileCommand):
    help = "Check the installation, and name the fix for each fault."
    # Whether the database can be used is one of the checks.
    uses_database = False
    about_the_hub = True

    def handle(self, *args: Any, **options: Any) -> None:
        failed = []
        for subject, finding in doctor.examine(lambda: self.actor(options["profile"], options["user"])):
            verdict = "FAIL" if not finding.ok else "note" if finding.fix else "ok"
            self.stdout.write(" ".join([f"{verdict:<4} {subject}:", *finding.text.split()]))
            if finding.fix:
                self.stdout.write(f"     {finding.fix}")
            if not finding.ok:
                failed.append(subject.lower())
        if failed:
            raise CommandError(f"These need attention: {', '.join(dict.fromkeys(failed))}.")
