import json
import textwrap
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from memories import files
from memories.errors import Refusal
from memories.management.base import ProfileCommand
from memories.models.actors import Actor
from refine import drafts, readout
from refine.models import Candidate

CUT_OFF = "The reply was cut off, so the text is incomplete. Raise the refinement length in the settings."
# No encoding takes more than four bytes for a character; the rest is for blank space around the draft.
FILE_BYTES = drafts.DRAFT_CHARS * 16


class Command(ProfileCommand):
    help = "Turn a rough draft into a sheet of requirements, and show what was reworded."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, help="the draft")
        parser.add_argument(
            "--variant", type=int, default=1, metavar="N", help="1 balanced, 2 detailed, 3 compact, and so on"
        )
        parser.add_argument("--json", action="store_true", help="print the text and its checks as JSON")

    def act(self, by: Actor, **options: Any) -> None:
        try:
            draft = files.read_text(options["file"], FILE_BYTES)
            candidate = drafts.refine(draft, by=by, variant=options["variant"])
        except Refusal as refusal:
            code = drafts.DRAFT_TOO_LONG if refusal.code == "too_large" else refusal.code
            if options["json"]:
                self.stdout.write(json.dumps({"error": {"code": code, "message": refusal.message}}))
            raise CommandError(f"{code}: {refusal.message}") from refusal
        warnings = [CUT_OFF] if candidate.cut_off else []
        if options["json"]:
            self.stdout.write(json.dumps(as_json(candidate), indent=2))
        else:
            self.stdout.write(candidate.text)
            warnings += readout.sentences(candidate.report)
            problems = len(warnings)
            warnings.append(readout.tally(candidate.report))
            for row in readout.rows(candidate.report, same=False):
                warnings += [textwrap.indent(row.before, "- "), textwrap.indent(row.after, "+ ")]
            warnings.append(
                f"Problems: {problems}. Inferences: {candidate.report.inferred}. "
                f"Version {candidate.variant} ({candidate.depth}), {candidate.model}, "
                f"{candidate.seconds:.1f} s."
            )
        for warning in filter(None, warnings):
            self.stderr.write(warning, style_func=str)


def as_json(candidate: Candidate) -> dict[str, Any]:
    return {
        "text": candidate.text,
        "variant": candidate.variant,
        "depth": candidate.depth,
        "model": candidate.model,
        "seconds": round(candidate.seconds, 2),
        "cut_off": candidate.cut_off,
        "checks": {**readout.as_json(candidate.report), "cut_off": [CUT_OFF] if candidate.cut_off else []},
        "alignment": readout.alignment(candidate.report),
    }
