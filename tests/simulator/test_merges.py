import pytest

from github_app.trial.people import Rules
from simulator.github import CI_APP_ID


@pytest.fixture
def merge(app):
    def merge(pull, method="squash", **fields):
        """None if it was merged, or else GitHub's status and reasons."""
        reply = app("PUT", f"~/pulls/{pull.number}/merge", {"merge_method": method, **fields})
        return None if reply.is_success else f"{reply.status_code} {reply.json()['message']}"

    return merge


@pytest.mark.parametrize(
    ("method", "parents", "added", "signed"),
    [("merge", 2, 3, True), ("squash", 1, 1, True), ("rebase", 1, 2, False)],
)
def test_each_method_gives_the_same_tree(r, merge, sent, method, parents, added, signed):
    pull = r.open_pull({"a.txt": "ONE\ntwo\nthree\n"})
    pull.push({"b.txt": "1"})
    r.commit({"a.txt": "one\ntwo\nTHREE\n"})
    before = len(r.log())

    assert merge(pull, method, sha=pull.head) is None
    assert (r.files()["a.txt"], r.files()["b.txt"]) == ("ONE\ntwo\nTHREE\n", "1")
    tip = r.api("GET", "/commits/main")
    assert (len(tip["parents"]), len(r.log()) - before) == (parents, added)
    assert tip["commit"]["verification"]["verified"] is signed
    assert sent("push")[-1]["sender"]["login"] == "foureyes[bot]"
    assert sent("pull_request.closed")[0]["pull_request"]["merged"]
    assert merge(pull).startswith("405")


def test_a_default_squash_message_carries_the_branchs_markers(r, merge):
    pulls = [r.open_pull({name: "1"}) for name in "bc"]
    for pull in pulls:
        pull.push({}, "More [skip ci]")
    merge(pulls[0])
    merge(pulls[1], commit_title="Title", commit_message="")

    assert r.log()[:2] == ["Title", "Change b (#1)\n\n* Change b\n\n* More [skip ci]"]


def test_what_cannot_be_merged(r, merge):
    conflicting, draft = r.open_pull({"a.txt": "mine"}), r.open_pull({"b.txt": "1"}, draft=True)
    r.commit({"a.txt": "theirs"})
    r.configure(allow_rebase_merge=False)

    assert merge(conflicting) == "405 Pull Request is not mergeable"
    assert conflicting.data["mergeable_state"] == "dirty"
    assert "draft" in merge(draft)
    draft.set_draft(False)
    assert merge(draft, sha=r.tip()).startswith("409")
    assert "not allowed" in merge(draft, "rebase")
    r.sim.fail("PUT", "/merge$", 405)
    assert "Base branch was modified" in merge(draft)


@pytest.mark.parametrize("strict", [False, True])
def test_only_the_strict_rule_guards_the_base(make, merge, strict):
    r = make(rules=Rules(checks=["ci"], strict=strict))
    pull = r.open_pull({"b.txt": "1"})
    pull.report_check("ci")
    r.sim.before("PUT", "/merge$", lambda: r.commit({"late.txt": "1"}))

    merge(pull, sha=pull.head)
    assert (pull.merged, "late.txt" in r.files()) == (not strict, True)


@pytest.mark.parametrize("classic", [False, True])
def test_required_checks(make, merge, classic):
    r = make(rules=Rules(checks=["lint", ("build", CI_APP_ID)], classic=classic))
    pull = r.open_pull({"b.txt": "1"})

    pull.report_status("build", by="developer")
    assert '"build" is expected' in merge(pull)
    pull.report_check("build", None)
    assert '"build" is in progress' in merge(pull)
    pull.report_check("build", "skipped")
    pull.report_check("lint", "neutral")
    pull.report_status("LINT", "failure")
    assert '"lint" is failing' in merge(pull)
    assert pull.data["mergeable_state"] == "blocked"
    pull.report_status("lint", by="developer")
    assert merge(pull) is None


@pytest.mark.parametrize("classic", [False, True])
def test_required_reviews(make, merge, classic):
    r = make(rules=Rules(approvals=1, last_push=True, classic=classic))
    pull = r.open_pull({"b.txt": "1"})

    pull.approve(by="triager")
    assert "At least 1 approving review" in merge(pull)
    pull.approve()
    pull.push({"b.txt": "2"}, by="reviewer")
    pull.approve()
    assert "other than the last pusher" in merge(pull)
    pull.approve(by="reviewer2")
    pull.review("A comment cancels nothing", by="reviewer2")
    pull.request_changes(by="maintainer")
    assert "Changes requested" in merge(pull)
    pull.dismiss("maintainer")
    assert merge(pull) is None


def test_a_child_is_held_only_to_its_parents_rules(make, merge):
    r = make(rules=Rules(approvals=1))
    assert merge(r.open_pull({"c.txt": "1"}, on=r.open_pull({"b.txt": "1"}))) is None


def test_signatures_and_methods(make, merge):
    r = make(rules=Rules(signatures=True, linear=True, methods=["merge", "squash"]))
    unsigned, signed = r.open_pull({"b.txt": "1"}, signed=False), r.open_pull({"c.txt": "1"})

    assert "verified signatures" in merge(unsigned)
    assert "Merge commits are not allowed" in merge(signed, "merge")
    assert "Rebase merges are not allowed" in merge(signed, "rebase")
    assert merge(signed) is None


def test_github_signs_an_apps_commit_only_if_it_names_nobody(app, r):
    fields = {"message": "x", "tree": r.api("GET", "/git/trees/main")["sha"], "parents": [r.tip()]}
    author = {"author": {"name": "A", "email": "a@example.com", "date": "2001-01-01T00:00:00Z"}}
    made = [app("POST", "~/git/commits", fields | more).json() for more in ({}, author)]

    assert [commit["verification"]["verified"] for commit in made] == [True, False]
    assert [commit["committer"]["name"] for commit in made] == ["GitHub", "A"]


def test_reading_rules(app, make):
    r = make(rules=Rules(checks=["a"], approvals=1, queue=True))
    r.protect(Rules(checks=["b"], classic=True))

    assert "merge_queue" in [rule["type"] for rule in app("GET", "~/rules/branches/main").json()]
    assert app("GET", "~/rules/branches/other").json() == []
    (ruleset,) = app("GET", "~/rulesets").json()
    assert "bypass_actors" not in app("GET", f"~/rulesets/{ruleset['id']}").json()
    assert app("GET", "~/branches/other/protection").status_code == 404
    app.token = app.mint(permissions={"contents": "read"}).json()["token"]
    assert app("GET", "~/branches/main/protection").status_code == 403
    assert app("GET", "~/branches/main").json()["protection"]["required_status_checks"][
        "contexts"
    ] == ["b"]
    r.sim.quirks.free_plan = True
    refused = app("GET", "~/rules/branches/main")
    assert (refused.status_code, "Upgrade to GitHub Pro" in refused.text) == (403, True)


def test_rules_end_when_they_are_removed(make, merge, sent):
    r = make(rules=Rules(approvals=1))
    r.protect(Rules(checks=["ci"], classic=True))
    pull = r.open_pull({"b.txt": "1"})
    path = f"/rulesets/{r.items('/rulesets')[0]['id']}"
    r.api("PUT", path, {"enforcement": "evaluate"})
    assert "approving review" not in merge(pull)
    r.api("DELETE", path)
    r.api("DELETE", "/branches/main/protection")

    assert merge(pull) is None
    assert [one["action"] for one in sent("repository_ruleset")] == ["created", "edited", "deleted"]
    assert [one["action"] for one in sent("branch_protection_rule")] == ["created", "deleted"]


@pytest.mark.parametrize(
    ("pattern", "covered"), [("qa/*", ["qa/a"]), ("qa/**/*", ["qa/a", "qa/a/b"]), ("q.", [])]
)
def test_a_ruleset_names_branches_by_pattern(r, pattern, covered):
    names = {"ref_name": {"include": [f"refs/heads/{pattern}"], "exclude": []}}
    r.api("POST", "/rulesets", Rules().ruleset() | {"conditions": names})

    branches = ["qa", "qa/a", "qa/a/b"]
    assert [name for name in branches if r.items(f"/rules/branches/{name}")] == covered
