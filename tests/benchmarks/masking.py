"""How often masking misses a secret, or touches other text: python -m tests.benchmarks.masking FILE…

Each file is JSON: {"secrets": [{"text": "…", "secrets": ["…"]}], "ordinary": ["…"]}.
"""

import argparse
import json
import re
import time
from pathlib import Path

from memories.text.masking import MARK, mask

RUN_CHARS = 4
# Each is repeated to fill a text.
FILLINGS = {
    "a log": "2026-01-04 12:00:01 INFO GET /api/users/42 200 12ms user=bob request_id=8f3a9c2e\n",
    "a password on every line": "password=Abc12345\n",
    "open quotations": 'password: "',
    "nothing but labels": "密码",
}


def surviving(secret, text, masked, others=()):
    """The words and runs of four characters that are left of a secret and stand nowhere else."""
    elsewhere = text
    for each in sorted({secret, *others}, key=len, reverse=True):
        elsewhere = elsewhere.replace(each, "\0")
    left = re.sub(rf"{re.escape(MARK)}[a-z ]+\]", "\0", masked)
    runs = {secret[at : at + RUN_CHARS] for at in range(len(secret) - RUN_CHARS + 1)}
    return sorted(part for part in {*runs, *secret.split()} if part in left and part not in elsewhere)


def measure(cases):
    """The masked texts of the secrets that leak, and of the ordinary texts that are touched."""
    leaks = []
    for case in cases["secrets"]:
        text, secrets = case["text"], case["secrets"]
        masked = mask(text).text
        leaks += [(each, masked) for each in secrets if surviving(each, text, masked, secrets)]
    return leaks, [(text, masked.text) for text in cases["ordinary"] if (masked := mask(text)).kinds]


def seconds(filling, chars):
    text = filling * (chars // len(filling))
    start = time.process_time()
    mask(text)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--examples", action="store_true", help="print each fault, which spends a fresh set")
    options = parser.parse_args()
    for file in options.files:
        cases = json.loads(file.read_text(encoding="utf-8"))
        leaks, touched = measure(cases)
        secrets, ordinary = sum(len(case["secrets"]) for case in cases["secrets"]), len(cases["ordinary"])
        print(file.name)
        print(f"  {len(leaks)} of {secrets} secrets leak ({len(leaks) / secrets:.1%})")
        print(f"  {len(touched)} of {ordinary} ordinary texts are touched ({len(touched) / ordinary:.1%})")
        if options.examples:
            for given, masked in leaks + touched:
                print(f"  {given!r}\n    {masked!r}")
    for name, filling in FILLINGS.items():
        short, long = (seconds(filling, chars) for chars in (100_000, 1_000_000))
        print(f"{name}: {short:.2f} s for 100,000 characters, {long:.2f} s for 1,000,000")


if __name__ == "__main__":
    main()
