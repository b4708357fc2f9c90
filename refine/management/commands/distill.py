from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from memories import jobs
from memories.management.base import ProfileCommand
from memories.models import Job
from memories.models.actors import Actor
from refine import cues, distill, routes, spending
from refine.models import Purpose


class Command(ProfileCommand):
    help = "Ask a chat model to propose memories from the turns that are waiting."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--cues", action="store_true", help="add tags and cues to memories that lack them"
        )
        parser.add_argument("--dry-run", action="store_true", help="only say what it would cost")

    def act(self, by: Actor, **options: Any) -> None:
        task, things = (cues, "Memories without cues") if options["cues"] else (distill, "Turns waiting")
        estimate = task.estimate(by)
        self.stdout.write(f"{things}: {estimate.count:,}.")
        if not estimate.count:
            return
        self.stdout.write(f"About {estimate.tokens:,} tokens; {spending.left(by.profile):,} are left today.")
        if options["dry_run"]:
            self.stdout.write(routes.describe(by, Purpose.DISTILL))
            return
        job = task.start(by, here=True)
        try:
            jobs.run_here(job)
        except KeyboardInterrupt:
            # Otherwise the hub would take the job up again, and go on spending.
            jobs.cancel(job, by=by)
            job.refresh_from_db()
        self.report(job)

    def report(self, job: Job) -> None:
        names = ("turns", "proposed", "repeats", "dropped", "filled", "tokens", "model")
        if counts := [f"{name}: {job.result[name]}" for name in names if name in job.result]:
            self.stdout.write(", ".join(counts))
        if job.state == Job.State.CANCELLED:
            raise CommandError("The run was cancelled.")
        if job.state == Job.State.FAILED:
            raise CommandError(f"{job.error_code}: {job.error}")
