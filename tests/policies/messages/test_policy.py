import re

import pytest

from policies.config import PolicyError, load_policy
from policies.messages.policy import (
    bad_issue,
    broken_policy,
    no_policy,
    policy_report,
)
from policies.messages.replies import unknown_command
from policies.text.commands import parse_command


def error_in(text):
    with pytest.raises(PolicyError) as raised:
        load_policy(text.encode())
    return raised.value


def example_in(comment):
    return re.search(r"```\w+\n(.*?)```", comment, re.S)[1]


def test_a_mistake_is_listed_and_annotated_on_its_line():
    error = error_in("version: 1\nhiden: tests/")
    report = policy_report(error)
    line = "- Line 2: `hiden` (`tests/`) is not a known key. Did you mean `hidden`?"
    assert (report.conclusion, report.title) == ("failure", "The proposed policy has 1 mistake")
    assert line in report.summary
    assert line in broken_policy(error)
    assert [(a.path, a.line) for a in report.annotations] == [(".github/foureyes.yml", 2)]
    assert policy_report(None).conclusion == "success"


def test_the_example_that_people_are_given_works():
    assert load_policy(example_in(no_policy()).encode()).builder.agent == "claude-code"


def test_quoted_text_is_inert():
    assert "@octocat" not in bad_issue(["`a` @octocat `b` is not a path."])


def test_a_mistyped_command():
    command = parse_command("/foureyes rety")
    reply = unknown_command(command.name, command.nearest)
    assert reply.startswith("`/foureyes rety` is not a command. Did you mean `/foureyes retry`?")
    assert parse_command(reply) is None
