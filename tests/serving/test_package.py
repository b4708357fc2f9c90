"""The built package. .ci/run installs a wheel into the folder that MEMORYHUB_TEST_WHEEL names."""

import os
import subprocess
from pathlib import Path

import pytest
from django.conf import settings

from memoryhub.serving.release import PACKAGES
from tests.support.hub import browser

SITE = Path(os.environ.get("MEMORYHUB_TEST_WHEEL", ""))

pytestmark = pytest.mark.skipif(not SITE.name, reason="needs MEMORYHUB_TEST_WHEEL")


def test_the_wheel_holds_every_file_and_the_compiled_translations():
    command = ["git", "ls-files", "-z", *PACKAGES, "templates"]
    names = subprocess.check_output(command, cwd=settings.PACKAGE_DIR.parent, text=True).split("\0")[:-1]
    expected = [f"memoryhub/{name}" if name.startswith("templates/") else name for name in names]
    expected += [name.replace(".po", ".mo") for name in names if name.endswith(".po")]
    assert [name for name in expected if not (SITE / name).is_file()] == []


def test_the_wheel_serves_pages_and_static_files(make_hub):
    hub = make_hub(new=True, env={"PYTHONPATH": SITE, "PYTHONSAFEPATH": "1"}).start()
    assert hub.python("import memoryhub; print(memoryhub.__file__)").startswith(str(SITE))
    page = (session := browser()).get(hub.sign_in_link())
    assert (page.status_code, page.url) == (200, f"{hub.url}/p/default/")
    assert session.get(f"{hub.url}/static/hub/base.css").ok
