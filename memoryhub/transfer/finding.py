import json
from pathlib import Path

from memories.files import read_bytes
from memoryhub.transfer.readers import hub
from memoryhub.transfer.records import Found


def at_path(path: Path) -> list[Found]:
    return [Found(path, "JSON file", lambda: hub.read(json.loads(read_bytes(path, 2**30))))]
