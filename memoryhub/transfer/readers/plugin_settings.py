"""The old plugins' settings, in the hub's terms, and the text of dsh-long-term-memory."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from memories.errors import Invalid
from memories.files import read_bytes
from memoryhub.dsh.old_plugins import LITE, LONG_TERM, PACKAGE_BY_ID, THIRDPARTY
from memoryhub.dsh.patches import Code, Patch
from memoryhub.transfer import sizes
from memoryhub.transfer.readers.values import text_in
from memoryhub.transfer.records import Bundle, PersonaRecord, RouteRecord
from refine.models import Purpose

COUNTERPARTS = {
    THIRDPARTY: {
        "injectMode": "recall_mode",
        "judgeMode": "save_mode",
        "maxBytes": "always_on_bytes",
        "maxRelevant": "recall_memories",
        "perCluster": "recall_per_topic",
        "maxRecall": "explicit_recall_memories",
        "recallMaxBytes": "explicit_recall_bytes",
    },
    LITE: {
        "autoCapture": "capture",
        "autoDistill": "auto_distill",
        "distillIdleMinutes": "distill_idle_minutes",
        "distillMinIntervalMinutes": "distill_gap_minutes",
        "distillMaxPerDay": "distill_runs_per_day",
        "injectMaxItems": "recall_memories",
        "injectMaxChars": "recall_chars",
    },
    LONG_TERM: {"refineMaxTokens": "refine_max_tokens"},
}
# A plugin's choice of model counts only if both of its settings are filled in.
ROUTES = {
    LITE: (Purpose.DISTILL, "distillProvider", "distillModel"),
    LONG_TERM: (Purpose.REFINE, "refineProvider", "refineModel"),
}
# These say where a plugin's data is or whether it runs, which is nothing to carry over.
NOT_SETTINGS = ("enabled", "dataFile", "dirName")


def read(configs: Iterable[tuple[str, Mapping[str, Any]]]) -> Bundle:
    """From pairs of a package's name and its configuration."""
    bundle = Bundle()
    for package, config in configs:
        add_settings(bundle, package, config)
    return bundle


def read_patch_file(path: Path) -> Bundle:
    read_bytes(path, sizes.MB)
    try:
        rows = Patch(path).rows()
    except Invalid as refusal:
        # Where an upload lies on the hub's disk is not for its sender to see.
        raise Invalid(refusal.message.replace(str(path), path.name), code="damaged") from refusal
    packages, configs = dict(PACKAGE_BY_ID), {}
    for row in rows:
        row_id, name = text_in(row.get("id")), text_in(row.get("name"))
        if name in COUNTERPARTS:
            packages[row_id] = name
        if row_id in packages and isinstance(row.get("config"), dict):
            configs[row_id] = (packages[row_id], row["config"])
    if not configs:
        raise Invalid(_("The file configures none of the three memory plugins."), code="nothing")
    return read(configs.values())


def add_settings(bundle: Bundle, package: str, config: Mapping[str, Any]) -> None:
    config = dict(config)
    if package in ROUTES and all(text_in(config.get(name)) for name in ROUTES[package][1:]):
        purpose, provider, model = ROUTES[package]
        bundle.routes.append(
            RouteRecord(purpose=purpose, provider=config.pop(provider), model=config.pop(model))
        )
    for name, value in config.items():
        if name in NOT_SETTINGS or value in ("", None):
            continue
        if isinstance(value, Code):
            bundle.skip(str(name), _("Its value is code, which only DSH can run."))
        elif (package, name) == (LONG_TERM, "text") and isinstance(value, str):
            bundle.persona_files.append(PersonaRecord(name="note", text=value.strip()))
        elif (package, name) == (LONG_TERM, "refineTimeoutMs") and isinstance(value, int):
            bundle.settings["refine_timeout_seconds"] = value // 1000
        elif (package, name) == (THIRDPARTY, "showIndex"):
            bundle.settings |= {} if value else {"contents_bytes": 0}
        elif name in COUNTERPARTS[package] and isinstance(value, int | float | str):
            bundle.settings.setdefault(COUNTERPARTS[package][name], value)
        else:
            bundle.skip(str(name), _("The setting has no counterpart in the hub."))
