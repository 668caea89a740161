import json
import subprocess
import sys

import pytest

from github_app.cli.status import _read
from github_app.plain_text import plain_text


def status(stage, *arguments):
    command = [sys.executable, "-m", "github_app", "status", *arguments]
    return subprocess.run(
        command, env=stage.env, cwd=stage.directory, capture_output=True, text=True
    )


def test_the_check_the_comment_and_the_command_give_one_answer(repo, stage):
    r = repo(policy={"version": 1, "required_checks": ["lint"]})
    pull = r.open_pull({"a.py": "1"}).label("foureyes:merge", "foureyes:hold")
    pull.comment("/foureyes status")

    answer = pull.check("foureyes/ready").summary
    assert "It is held by the label `foureyes:hold`." in answer
    assert "It needs 1 more approval." in answer and "`lint`" in answer
    assert answer in pull.app_comments[-1]
    printed = status(stage, f"{r.full_name}#{pull.number}").stdout
    assert plain_text(answer) in printed
    assert printed.splitlines()[1:4] == [
        "Why this has not merged",
        "",
        "- It is held by the label foureyes:hold. Who can clear it: anyone with write permission.",
    ]

    (row,) = json.loads(status(stage, r.full_name, "--json").stdout)
    assert [b["code"] for b in row["blockers"]] == ["held", "approvals", "checks-pending"]

    unknown = status(stage, r.full_name, "99")
    assert unknown.returncode == 2
    assert "no pull request or labelled issue #99" in unknown.stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", (None, None)),
        ("12", (None, 12)),
        ("#12", (None, 12)),
        ("acme/app2", ("acme/app2", None)),
        ("acme/app 12", ("acme/app", 12)),
        ("acme/app #12", ("acme/app", 12)),
        ("acme/app#12", ("acme/app", 12)),
        ("https://github.com/acme/app/pull/12", ("acme/app", 12)),
    ],
)
def test_a_change_is_named_as_people_name_it(typed, meant):
    assert _read(typed.split()) == meant
