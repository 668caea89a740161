import json
from pathlib import Path

import pytest

from forge import parsers

EXAMPLES = Path(__file__).parents[3] / "shared" / "webhook-examples"
needs_examples = pytest.mark.skipif(not EXAMPLES.is_dir(), reason="no webhook examples")
BY_KEY = {
    "issue": parsers.parse_issue,
    "comment": parsers.parse_comment,
    "pull_request": parsers.parse_pull,
    "review": parsers.parse_review,
    "check_run": parsers.parse_check_run,
    "repository": parsers.parse_repo,
    "installation": parsers.parse_installation,
}


def examples(pattern="*/*.json"):
    return [json.loads(path.read_text()) for path in sorted(EXAMPLES.glob(pattern))]


@needs_examples
@pytest.mark.parametrize("key", BY_KEY)
def test_every_example_is_read(key):
    name = "number" if key == "pull_request" else "id"
    objects = [payload[key] for payload in examples() if key in payload]

    assert objects
    assert [getattr(BY_KEY[key](item), name) for item in objects] == [o[name] for o in objects]


@needs_examples
def test_webhooks_read_as_rest_does():
    reviews = [parsers.parse_review(p["review"]) for p in examples("pull_request_review/*.json")]
    assert {review.state for review in reviews} <= {"COMMENTED", "DISMISSED", "APPROVED"}
    for payload in examples("status/*.json"):
        assert parsers.parse_status(payload).creator == payload["sender"]["login"]
    for payload in examples("issue_comment/*.json"):
        assert parsers.parse_comment(payload["comment"]).issue == payload["issue"]["number"]


@needs_examples
def test_a_deleted_fork_and_author_are_tolerated():
    data = examples("pull_request/opened.payload.json")[0]["pull_request"]
    pull = parsers.parse_pull({**data, "user": None, "head": {**data["head"], "repo": None}})

    assert (pull.author, pull.is_fork, pull.head_repo) == ("ghost", True, None)
    assert not parsers.parse_pull(data).is_fork


@pytest.mark.parametrize(
    ("level", "role", "maintains", "expected"),
    [
        ("admin", "admin", True, (True, True)),
        ("write", "maintain", False, (True, True)),
        ("write", "release-manager", True, (True, True)),
        ("write", "write", False, (True, False)),
        ("read", "triage", False, (False, False)),
        ("none", "", False, (False, False)),
    ],
)
def test_roles(level, role, maintains, expected):
    user = {"permissions": {"maintain": maintains}}
    found = parsers.parse_permission({"permission": level, "role_name": role, "user": user})
    assert (found.can_write, found.can_maintain) == expected
