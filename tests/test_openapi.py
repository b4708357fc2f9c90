"""schemathesis calls every route of a real hub, with input that its OpenAPI document allows and forbids."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_no_request_causes_a_server_error_or_an_undocumented_answer(hub, tmp_path):
    hub.call("POST", "/memories", text="Deploy with make ship")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    result = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{hub.url}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {hub.token()}", "--checks", checks),
            *("--phases", "coverage,fuzzing", "--max-examples", "20", "--seed", "1"),
        ],
        cwd=tmp_path,
        env=hub.env | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout + result.stderr + hub.logs()
    assert "generated" in result.stdout
