import hashlib

import pytest

from policies.config import load_policy
from policies.config.file import BaseError, BasePolicy, policy_file
from policies.config.sources import with_sources
from policies.evidence.secrecy import without_commands

BASE = """
image: base
builder: {agent: codex, model: m}
tests: {unit: scan, e2e: smoke, canary: {path: a, content: b}}
hidden: [secret/]
protected: [{paths: [db/], approvers: ["@qa"]}]
approvals: {count: 2, reviewers: ["@core"]}
required_checks: [ci]
codeowners: required
budget: {attempts: 2, memory: 1GB}
components: {a: [a/]}
auto_merge: [{author: bot, approvals: 3}, {paths: ["**"]}]
"""


def over(own, base=BASE):
    file = policy_file(own and own.encode(), BasePolicy(base.encode()))
    assert file.error is None
    return file


def test_with_no_file_the_base_is_the_policy():
    assert over(None).policy.digest == load_policy(BASE.encode()).digest


def test_lists_add_up_counts_take_the_larger_and_the_rest_are_defaults():
    own = """
    dockerfile: Dockerfile
    builder: {command: ./mine}
    tests: {unit: [pytest, scan], e2e: mine}
    hidden: []
    protected: [{paths: [x/], approvers: ["@me"]}]
    approvals: {count: 1}
    required_checks: [lint]
    budget: {attempts: 5}
    components: {b: [b/]}
    """
    policy = over(own).policy

    assert (policy.image, policy.dockerfile) == (None, "Dockerfile")
    assert (policy.builder.command, policy.verifier.agent) == ("./mine", "codex")
    assert [test.command for test in policy.tests.unit] == ["scan", "pytest"]
    assert policy.tests.e2e.command == "sh -c smoke && sh -c mine"
    assert (policy.hidden, len(policy.protected)) == (("secret/",), 2)
    assert (policy.approvals.count, policy.approvals.reviewers) == (2, ("core",))
    assert [check.name for check in policy.required_checks] == ["ci", "lint"]
    assert (policy.budget.attempts, policy.budget.memory) == (5, 2**30)
    assert policy.components.keys() == {"a", "b"}
    assert "ci" not in policy.model_fields_set


LOOSER = {
    "auto_merge": 'auto_merge: [{paths: ["**"]}]',
    "allow_self_approval": "approvals: {allow_self_approval: true}",
    "ci": "ci: automatic",
    "short_lived": "short_lived: [next]",
    "verifier": "verifier: none",
    "codeowners": "codeowners: off",
}
UNALTERABLE = [
    "tests: {canary: {path: b, content: c}}",
    "tests: {e2e: {command: mine, network: staging}}",
    "required_checks: [{name: ci, per: pull}]",
]


@pytest.mark.parametrize("own", [*LOOSER.values(), *UNALTERABLE])
def test_what_lets_more_through_has_no_effect_and_is_named(own):
    file = over(f"version: 1\n{own}")

    assert file.policy.digest == over(None).policy.digest
    assert [one.line for one in file.ignored] == [2]


@pytest.mark.parametrize("key", LOOSER)
def test_the_base_can_allow_each_of_them(key):
    base = f"{BASE}may_set: [{key}]"
    file = over(LOOSER[key], base)

    assert file.ignored == () and file.policy.digest != over(None, base).policy.digest


def test_a_repository_cannot_allow_itself_anything_but_may_be_stricter():
    file = over("may_set: [ci]\nci: automatic\nauto_merge: []")

    assert (file.policy.ci, file.policy.auto_merge, file.policy.may_set) == ("on-approval", (), ())


@pytest.mark.parametrize("base", [BasePolicy(b"nonsense: 1"), BasePolicy(None, "is gone")])
def test_nothing_stands_on_a_base_that_cannot_be_read(base):
    file = policy_file(b"version: 1", base)

    assert file.policy is None and isinstance(file.error, BaseError)


@pytest.mark.parametrize("own", ["version: 1", "ci: on-approval\nhidden: x/\nverifier: {model: n}"])
def test_the_resolved_policy_names_its_sources_and_reads_back_the_same(own):
    policy = over(own).policy

    text = with_sources(policy, load_policy(BASE.encode()))

    again = load_policy(text.encode())
    assert again.digest == policy.digest
    assert ("ci" in again.model_fields_set) == ("ci:" in own)
    assert '  - "secret/"  # base' in text and 'merge_method: "squash"  # default' in text
    assert ('  - "x/"  # repository' in text) == ("x/" in own)


@pytest.mark.parametrize("own", ["ci: on-approval", "verifier: {command: approve}"])
def test_a_lesser_step_down_has_no_effect_either(own):
    base = f"{BASE}ci: before-push"

    file = over(own, base)

    assert file.ignored and file.policy.digest == over(None, base).policy.digest


def test_a_private_bases_commands_become_hashes():
    text = without_commands("scan: passed\npytest: passed", load_policy(BASE.encode()))

    assert text == f"sha256:{hashlib.sha256(b'scan').hexdigest()}: passed\npytest: passed"
