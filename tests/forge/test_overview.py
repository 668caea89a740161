"""The GraphQL read: valid on GitHub, the same as REST, and never cut short in silence."""

import json
import subprocess
import tarfile
from contextlib import closing
from dataclasses import replace

import pytest
from graphql import build_schema, parse, validate

from forge.app import GitHubApp
from forge.errors import NotFound
from forge.repo import issues, overview, pulls, rules
from simulator.api.graphql import schema
from simulator.http.messages import Reply
from tests.support.harness import workflow

PUBLISHED = "@octokit/graphql-schema@16.0.0"
QUERIES = [overview.OVERVIEW, overview.OVERVIEW_WITHOUT_STACKS, overview.CHECKS, overview.THREADS]
QUERIES += [issues._LAST_EDITED, rules._CLASSIC_RULES, rules._CLASSIC_EXTRAS]
QUERIES += [pulls.QUEUE_ENTRY, pulls.ENQUEUE, pulls.RESOLVED, overview.EDITS]


@pytest.fixture
def r(github):
    return github.people.create_repo(workflow("ci"))


@pytest.fixture
def api(github, r):
    with closing(GitHubApp(github.app.id, github.private_key, github.url, github.url, 0)) as app:
        yield app.repo(github.installation().id, r.full_name)


def test_the_queries_and_the_simulators_schema_hold_to_the_one_that_github_publishes(tmp_path):
    packed = subprocess.check_output(["npm", "pack", "--json", PUBLISHED], cwd=tmp_path)
    with tarfile.open(tmp_path / json.loads(packed)[0]["filename"]) as package:
        text = package.extractfile("package/schema.graphql").read().decode()
    published = build_schema(text, assume_valid=True)

    assert [error for query in QUERIES for error in validate(published, parse(query))] == []
    for name, ours in schema().type_map.items():
        theirs = published.type_map[name]
        assert type(ours) is type(theirs), name
        assert getattr(ours, "values", {}).keys() <= getattr(theirs, "values", {}).keys(), name
        for key in ("types", "interfaces"):
            assert set(map(str, getattr(ours, key, ()))) <= set(map(str, getattr(theirs, key, ())))
        for key, field in getattr(ours, "fields", {}).items():
            assert str(field.type) == str(theirs.fields[key].type), (name, key)
            for argument, given in getattr(field, "args", {}).items():
                assert str(given.type) == str(theirs.fields[key].args[argument].type)


@pytest.mark.parametrize("enterprise", [False, True])
def test_one_request_says_what_rest_says(api, r, enterprise):
    r.sim.quirks.no_native_stacks = enterprise
    pull = r.open_pull({"a": "1"}, author="outsider", fork=True).label("foureyes:merge")
    pull.approve()
    pull.approve("triager")
    pull.report_status("lint")
    api.overview(pull.number)
    before = len(r.sim.requests)

    found = api.overview(pull.number, to_merge=True)

    assert len(r.sim.requests) == before + 1
    assert found.pull == api.pull(pull.number)
    assert [(one.author, one.can_write) for one in found.reviews] == [
        ("reviewer", True),
        ("triager", False),
    ]
    assert [one.id for one in found.reviews] == [one.id for one in api.reviews(pull.number)]
    assert found.events == [replace(event, id=0) for event in api.issue_events(pull.number)]
    by_rest = [
        replace(one, id=0) if one.is_status else one for one in api._reported_by_rest(pull.head)
    ]
    assert [replace(one, source=None) for one in found.checks[pull.head]] == [
        replace(one, source=None) for one in by_rest
    ]
    assert {address for _, address in found.authors} == api.addresses_of(pull.number, "outsider")
    with pytest.raises(NotFound):
        api.overview(r.open_issue("No pull request").number)


def test_a_list_that_is_cut_short_is_not_handed_on(api, r):
    pull = r.open_pull({"a": "1"})
    with r.unsettled():
        head = pull.head
        for number in range(100):
            r.report_check(head, f"job {number}")
            pull.approve()
        r.report_check(head, "last", "failure")
        pull.request_changes()

    found = api.overview(pull.number)

    assert (found.reviews, found.checks) == (None, {})
    assert [one.name for one in api.reported(head) if one.conclusion == "failure"] == ["last"]


def with_errors(data):
    return {
        "data": data,
        "errors": [{"message": "Something went wrong while executing your query."}],
    }


def with_a_hole(data):
    data["repository"]["pullRequest"]["reviews"]["nodes"][-1] = None
    return {"data": data}


@pytest.mark.parametrize("spoil", [with_errors, with_a_hole])
def test_of_a_partial_reply_nothing_is_used(api, r, github, spoil):
    pull = r.open_pull({"a": "1"})
    pull.request_changes()
    asked = {"number": pull.number, "hasCommit": False, "toMerge": False}
    data = {"repository": dict(api._ask(overview.OVERVIEW, **asked))}
    fault = r.sim.fail("POST", "/graphql")
    fault.effect = lambda: Reply(200, spoil(data))

    found = api.overview(pull.number)

    assert (found.pull, found.reviews, found.events, found.checks) == (
        api.pull(pull.number),
        None,
        None,
        {},
    )


def test_without_leave_to_read_actions_the_checks_come_by_rest(api, r, github):
    pull = r.open_pull({"a": "1"})
    del github.installation().permissions["actions"]

    assert api.overview(pull.number).checks == {}
    assert [(one.name, one.conclusion) for one in api.reported(pull.head)] == [("ci", "success")]
