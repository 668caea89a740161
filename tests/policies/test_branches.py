import pytest

from policies.config import Policy
from policies.rules.branches import forbidden_push, is_long_lived

LONG = """main master trunk develop development dev next stable staging production gh-pages Develop
release/1.2 release/2026/spring release-1.2 v2 v1.2.x 1.x 3.12 7-1-stable stable-2.16
qa stable/zed maintenance/python3.9 support/old"""
SHORT = "feature 123 123-fix v2-api main-fix my/develop release-notes dev/ann/x foureyes/node-1"


@pytest.mark.parametrize("branch", [*LONG.split(), *SHORT.split()])
def test_customary_names(branch):
    assert is_long_lived(branch, "default", (), None) == (branch in LONG.split())


@pytest.mark.parametrize(
    ("branch", "expected"),
    [
        ("qa", True),
        ("next", False),
        ("release/a", False),
        ("main", True),
        ("foureyes/audit", True),
        ("release/1", True),
        ("foureyes/node-1", False),
    ],
)
def test_rules_add_and_the_policy_exempts_all_but_the_targets(branch, expected):
    exempt = ["next", "release/*", "main", "foureyes/**"]
    policy = Policy(short_lived=exempt, branches=["release/1", "foureyes/*"])
    assert is_long_lived(branch, "main", {"qa", "next"}, policy) == expected


PUSHES = {
    "onto a short-lived branch": ("topic", False, False, True, True),
    "onto a long-lived branch": ("main", True, False, True, False),
    "new evidence": ("foureyes/audit", True, False, True, True),
    "rewriting the evidence": ("foureyes/audit", True, False, False, False),
    "deleting the evidence": ("foureyes/audit", True, True, False, False),
    "deleting a node's branch": ("foureyes/node-1", False, True, False, True),
    "deleting a candidate's branch": ("foureyes/line/1", False, True, False, True),
    "deleting a person's branch": ("topic", False, True, False, False),
}


@pytest.mark.parametrize("case", PUSHES.values(), ids=PUSHES)
def test_which_pushes_the_app_may_make(case):
    branch, long_lived, deletes, appends, allowed = case
    why = forbidden_push(branch, long_lived=long_lived, deletes=deletes, appends=appends)
    assert (why is None) == allowed
