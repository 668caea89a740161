"""Puts the replies that PyGithub has recorded from GitHub itself through our parsers.

python -m benchmarks.recordings PYGITHUB_CLONE/tests/ReplayData
"""

import json
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from forge import parsers as p
from forge.repo.rules import _as_rules, combine

REPO = r"(?:/api/v3)?/(?:repos/[^/]+/[^/]+|repositories/\d+)"
# By path: the parser, and the key that a list of them is under.
READERS = {
    REPO: (p.parse_repo, None),
    r"/installation/repositories": (p.parse_repo, "repositories"),
    r"/app": (p.parse_identity, None),
    r"/app/installations(/\d+)?": (p.parse_installation, None),
    rf"{REPO}/collaborators/[^/]+/permission": (p.parse_permission, None),
    rf"{REPO}/issues(/\d+(/sub_issues)?)?": (p.parse_issue, None),
    rf"{REPO}/issues(/\d+)?/events(/\d+)?": (p.parse_issue_event, None),
    rf"{REPO}/issues/comments": (p.parse_comment, None),
    rf"{REPO}/issues/\d+/comments": (lambda data: p.parse_comment(data, 1), None),
    rf"{REPO}/pulls(/\d+)?": (p.parse_pull, None),
    rf"{REPO}/pulls/\d+/reviews(/\d+)?": (p.parse_review, None),
    rf"{REPO}/pulls(/\d+(/reviews/\d+)?)?/comments(/\d+)?": (p.parse_review_comment, None),
    rf"{REPO}/(check-runs(/\d+)?|(commits|check-suites)/\w+/check-runs)": (
        p.parse_check_run,
        "check_runs",
    ),
    rf"{REPO}/(statuses/\w+|commits/\w+/statuses)": (p.parse_status, None),
    rf"{REPO}/deployments(/\d+)?": (lambda data: p.parse_deployment(data, ()), None),
    rf"{REPO}/branches/[^/]+/protection": (lambda data: combine(_as_rules(data)), None),
}
# Our field, and where the reply says it.
SAID = {
    "author": ("user", "login"),
    "actor": ("actor", "login"),
    "head_sha": ("head", "sha"),
    "base_ref": ("base", "ref"),
    "merged": ("merged",),
    "title": ("title",),
    "conclusion": ("conclusion",),
    "private": ("private",),
}


def replies(folder):
    """A recording is a row of exchanges of ten lines each."""
    for file in sorted(folder.glob("*.txt")):
        lines = file.read_text(errors="replace").split("\n")
        for at, line in enumerate(lines):
            if line in ("http", "https") and lines[at + 7 : at + 8] in (["200"], ["201"]):
                with suppress(ValueError, IndexError):
                    yield file.name, lines[at + 4].partition("?")[0], json.loads(lines[at + 9])


def misreading(parse, data):
    try:
        ours = parse(data)
    except Exception as error:
        return repr(error)
    for name, keys in SAID.items():
        said = data
        for key in keys:
            said = (said or {}).get(key)
        if said is not None and str(getattr(ours, name, said)).removesuffix("[bot]") != str(
            said
        ).removesuffix("[bot]"):
            return f"{name} differs"
    return None


def main():
    count, trimmed, faults = 0, 0, Counter()
    for file, path, body in replies(Path(sys.argv[1])):
        for parse, key in (one for pattern, one in READERS.items() if re.fullmatch(pattern, path)):
            found = body.get(key, body) if isinstance(body, dict) else body
            for data in found if isinstance(found, list) else [found]:
                # PyGithub has cut some recordings down to the ids.
                if data is None or data.keys() <= {"id", "name", "full_name", "url"}:
                    trimmed += 1
                    continue
                count += 1
                if why := misreading(parse, data):
                    faults[f"{file}: {path}: {why}"] += 1
    print(*(f"{times} {fault}" for fault, times in faults.items()), sep="\n")
    print(f"{faults.total()} of {count} objects are misread; {trimmed} had been cut down")


if __name__ == "__main__":
    main()
