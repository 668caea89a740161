"""What `init` carries over from Mergify and policy-bot is never weaker in silence."""

import re

import pytest

from github_app.starter.elsewhere.regexes import alternatives, as_name, as_paths
from github_app.starter.project import UnreadableProject
from policies.paths.rules import PathSet

MERGIFY = """
merge_queue: {max_parallel_checks: 3}
queue_rules:
  - name: default
    merge_method: rebase
    merge_conditions:
      - check-success~=^test \\(.*\\)$
      - or: [check-success=docs, check-skipped=docs, check-neutral=docs]
pull_request_rules:
  - name: land
    conditions: ["#approved-reviews-by > 1", -draft, base=main, label=ready]
    actions: {queue: }
  - name: stable
    conditions: [base~=^release/, label=ready, check-success=old]
    actions: {merge: {method: merge}}
  - name: tidy
    conditions: [merged]
    actions: {backport: {branches: [stable]}}
merge_protections:
  - name: schema
    if: [files~=^db/]
    success_conditions: [approved-reviews-by=@acme/dba, title~=^db]
"""
POLICY_BOT = """
policy:
  approval:
    - or: [two of core, a bot]
    - security
    - tested
approval_rules:
  - {name: a bot, if: {has_author_in: {users: [renovate]}}}
  - name: two of core
    options: {allow_contributor: true, invalidate_on_push: true}
    requires: {count: 2, organizations: [acme]}
  - name: security
    if: {changed_files: {paths: ['^auth/.*', '\\.pem$']}}
    requires: {count: 1, teams: [acme/security], users: [octocat]}
  - name: tested
    requires:
      conditions:
        has_workflow_result: {workflows: [.github/workflows/ci.yml]}
        has_valid_signatures: true
"""
LABEL = "asks for `label=ready`. Here a writer sets `foureyes:merge` instead"


def dumped(items):
    return [item.model_dump(mode="json", exclude_defaults=True) for item in items]


def weaker(init):
    return [f"{one.about} {one.text}" for one in init.carried.weaker]


def test_mergifys_rules_are_carried_over(init):
    policy = init({".github/mergify.yml": MERGIFY})

    assert dumped(policy.required_checks) == [
        {"name": "test (*)"},
        {"name": "docs", "allow_skipped": True},
    ]
    assert dumped(policy.protected) == [{"paths": ["db/"], "approvers": ["acme/dba"]}]
    assert (policy.approvals.count, policy.merge_method, policy.line.parallel) == (2, "rebase", 3)
    assert (policy.branches, policy.auto_merge) == (("release/*",), ())
    assert weaker(init) == [
        ".github/mergify.yml: schema asks for `title~=^db`",
        f".github/mergify.yml: land {LABEL}",
        ".github/mergify.yml: stable asks for `check-success=old`",
        f".github/mergify.yml: stable {LABEL}",
    ]
    assert "/foureyes backport" in init.text and "# WEAKER" in init.text


@pytest.mark.parametrize(
    ("condition", "rules"),
    [
        ("-conflict", [{"paths": ["**"]}]),
        ("author=dependabot[bot]", [{"author": "dependabot[bot]"}]),
        ("author~=^(a|b)$", []),
        ("label!=wip", []),
        ("label=ready", []),
        ("files~=^docs/", []),
        ("from-tomorrow", []),
    ],
)
def test_a_rule_merges_by_itself_only_if_all_its_conditions_are_kept(init, condition, rules):
    rule = f"{{name: a, conditions: [check-success=ci, '{condition}'], actions: {{merge: }}}}"

    policy = init({".mergify.yml": f"pull_request_rules: [{rule}]"})

    assert dumped(policy.auto_merge) == rules
    assert rules or ".mergify.yml: a " in init.text


def test_policy_bots_rules_are_carried_over(init):
    policy = init({".policy.yml": POLICY_BOT})

    assert dumped(policy.protected) == [
        {"paths": ["auth/", "**/*.pem"], "approvers": ["octocat", "acme/security"]}
    ]
    assert (policy.approvals.count, policy.approvals.allow_self_approval) == (2, False)
    assert dumped(policy.required_checks) == [{"workflow": "ci.yml"}]
    assert [re.search(r'"(\w+)"', one)[1] for one in weaker(init)] == [
        "organizations",
        "has_valid_signatures",
    ]
    assert "a bot was another way than `two of core`" in init.text


@pytest.mark.parametrize(
    "file", [{".github/mergify.yaml": "extends: other"}, {".policy.yml": "remote: a/b"}]
)
def test_rules_in_another_repository_are_named_as_lost(init, file):
    init(file)

    assert "another repository" in weaker(init)[0]


def test_a_file_that_cannot_be_read_stops_init(init):
    with pytest.raises(UnreadableProject, match=r"\.policy\.yml cannot be read: line 1"):
        init({".policy.yml": "policy: [a"})


PATHS = ["docs/a.md", "docs/b/c.go", "docsx", "a/docs/b", "go.mod", "a/go.mod", "a.go", "b/c"]
REGEXES = [r"^docs/", r"^docs/.*$", r"^docs", r"docs/", r"^go\.mod$", r"go\.mod$", r"\.go$", r".*"]
REGEXES += [r"^docs/.*\.go$", r"^docs/(a|b)", r"^docs/a|^b/", r"^docs/?x", r"^[ab]/", r"^docs/.*/c"]


@pytest.mark.parametrize("regex", REGEXES)
def test_a_pattern_covers_all_that_its_regular_expression_did(regex):
    found = {path for path in PATHS if re.search(regex, path)}

    assert found and found <= PathSet([as_paths(regex)[0]]).inside(PATHS)


def test_a_name_is_carried_over_only_if_wildcards_say_the_same():
    assert [as_name(one) for one in ("^ci/", "lint", "^a$", "^(a|b)$", "a+")] == [
        "ci/*",
        "*lint*",
        "a",
        None,
        None,
    ]


def test_a_condition_that_alone_let_policy_bot_approve_is_named_as_lost(init):
    rule = "{name: a, if: {has_valid_signatures: true}, requires: {count: 1, permissions: [write]}}"

    init({".policy.yml": f"policy: {{approval: [a]}}\napproval_rules: [{rule}]"})

    assert "has_valid_signatures" in weaker(init)[0]


def test_who_may_use_a_mergify_label_is_named_as_lost(init):
    rule = "{name: a, conditions: [author=renovate, label=ok], actions: {merge: }}"

    init({".mergify.yml": f"pull_request_rules: [{rule}]"})

    assert "author=renovate" in weaker(init)[1]


def test_a_carried_check_that_is_no_test_does_not_stand_for_the_tests(init):
    rule = "{name: a, conditions: [check-success=DCO], actions: {merge: }}"

    policy = init({".mergify.yml": f"pull_request_rules: [{rule}]", "Jenkinsfile": ""})

    assert policy.required_checks is None and "could pass while the tests fail" in init.text


def test_nothing_merges_by_itself_past_a_protection_that_is_lost(init):
    rules = "pull_request_rules: [{name: a, conditions: [check-success=test], actions: {merge: }}]"
    protections = "merge_protections: [{name: b, success_conditions: [label=security-ok]}]"

    assert init({".mergify.yml": f"{rules}\n{protections}"}).auto_merge == ()


def test_a_check_that_a_required_workflow_reports_is_not_listed_again(init):
    rules = "pull_request_rules: [{name: a, conditions: [check-success=test], actions: {merge: }}]"

    policy = init({".mergify.yml": rules, ".github/workflows/ci.yml": "on: push\njobs: {test: {}}"})

    assert dumped(policy.required_checks) == [{"workflow": "ci.yml"}]


def test_plain_choices_in_a_regular_expression_become_patterns_of_their_own():
    found = [as_paths(one) for regex in (r"^(api|db)/", r"\.ya?ml$") for one in alternatives(regex)]

    assert found == [(one, True) for one in ("api/", "db/", "**/*.yaml", "**/*.yml")]
