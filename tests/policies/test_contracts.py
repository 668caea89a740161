import pytest

from policies.config import load_policy
from policies.paths.contracts import MAX_BYTES_READ, contract_violations
from policies.paths.diffs import ABSENT, FILE, LINK, FileChange


def faults(old, new, path="schemas/a.yaml", key="version", mode=FILE):
    policy = load_policy(f"contracts: [{{paths: [schemas/], version_key: {key}}}]".encode())
    change = FileChange(path, FILE if old else ABSENT, mode if new else ABSENT, old, new)
    return [found.rule for found in contract_violations(policy, [change], str.encode)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("9", "10"),
        ("1.9", "1.10"),
        ("v1.2.3", "v1.3"),
        ("2.0.0-rc.9", "2.0.0-rc.10"),
        ("2.0.0-rc.1", "2.0.0"),
        ("v1beta1", "v1"),
        ("2026-12-31", "2027-01-01"),
    ],
)
def test_a_version_must_rise(old, new):
    assert faults(f"version: {old}", f"version: {new}") == []
    assert faults(f"version: {new}", f"version: {old}") == [
        f"changed, but its `version` went from {new} to {old}; raise it"
    ]


def test_json_and_nested_keys():
    old, new = '{"info": {"version": 1.9}}', '{"info": {"version": 1.10}}'
    assert faults(old, new, "schemas/a.JSON", "info.version") == []
    assert "is still 1.9" in faults(old, old + " ", "schemas/a.json", "info.version")[0]


@pytest.mark.parametrize(
    ("new", "says"),
    [
        ("version: 1.0", "went from 1 to 1.0"),
        ("version: 1+build", "raise it"),
        ("other: 2", "has no `version`"),
        ("version: latest", "is not a version"),
        ("version: [2]", "is not a version"),
        (f"version: v{'9' * 64}", "is not a version"),
        ("version: 0.0", "went from 1 to 0.0"),
        ("version: 1\nversion: 2", "gives a key twice"),
        ("version: [2", "not valid YAML"),
        ("", "was deleted"),
    ],
)
def test_doubt_fails(new, says):
    assert says in faults("version: 1", new)[0]


def test_links_and_hostile_json_fail():
    assert "not a link" in faults("version: 1", "version: 2", mode=LINK)[0]
    assert "nested too deeply" in faults("{}", "[" * 100_000, "schemas/a.json")[0]
    assert "twice" in faults("{}", '{"version": 1, "version": 2}', "schemas/a.json")[0]


def test_what_needs_no_rise():
    assert faults("", "version: 1") == []
    assert faults("unversioned: true", "version: 1") == []
    assert faults("a", "b", "schemas/README.md") == []
    assert faults("a", "b", "other/a.yaml") == []


def test_an_application_tag_is_no_mistake():
    assert faults("version: 1\na: !Ref b", "version: 2\na: !Ref c") == []


def test_what_is_too_large_to_read_never_passes():
    assert "past the limit" in faults("version: 9\n#" + "x" * 2**24, "version: 1")[0]


def test_a_contract_that_is_past_the_limit_is_never_passed():
    padded = "version: 2\n#" + "x" * MAX_BYTES_READ

    assert "past the limit" in faults("version: 1", padded)[0]
