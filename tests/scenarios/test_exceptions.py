"""Exceptions, from the webhook that causes one to the `audit verify` that lists it as accepted."""

import json

from policies.evidence.statement import AUDIT_BRANCH

POLICY = {"version": 1, "required_checks": []}
EXPLAIN, ACCEPT = "/foureyes explain The checkout was down.", "/foureyes accept"


def audit(foureyes, r, *options):
    r.git(foureyes.clone, "fetch", "--quiet", "--force")
    done = foureyes("audit", "verify", "--key", "key.pub", "--json", *options)
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["findings"])
    return result


def states(result):
    return [one["state"] for one in result["exceptions"]], result["ok"]


def answer(thread, text, by):
    before = len(thread.app_comments)
    thread.comment(text, by=by)
    (said,) = thread.app_comments[before:]
    return said


def close(thread, explainer="admin"):
    thread.comment(EXPLAIN, by=explainer)
    assert "The exception is closed" in answer(thread, ACCEPT, "reviewer2")


def landed(r, files):
    pull = r.open_pull(files)
    pull.approve()
    assert pull.label("foureyes:merge").merged
    return pull


def test_a_merge_around_the_gates_is_closed_only_by_someone_with_no_part_in_it(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    pull = r.open_pull({"a": "2"})
    pull.push({"a": "3"}, by="reviewer")
    pull.merge()
    foureyes = auditor(r)

    (announced,) = [said for said in pull.app_comments if "### Exception" in said]
    assert "It had 0 of the 1 approvals needed." in announced
    assert "1. @admin: give the cause" in announced and "such as @maintainer," in announced
    assert "nothing to accept yet" in answer(pull, ACCEPT, "reviewer2")
    assert "Give the cause too" in answer(pull, "/foureyes explain", "admin")
    assert "4,000 characters" in answer(pull, f"{EXPLAIN} {'x' * 4000}", "admin")
    assert "> The checkout was down.\n> @\u2060all" in answer(
        pull, f"{EXPLAIN}\n@all", "maintainer"
    )
    for who in ("developer", "reviewer", "admin", "maintainer"):
        assert "You had a part in this" in answer(pull, ACCEPT, who)
    pull.comment(ACCEPT, by="triager")
    assert states(audit(foureyes, r)) == (["explained"], False)

    assert "The exception is closed" in answer(pull, "/Foureyes Accept.", "reviewer2")

    assert "its record does not change" in answer(pull, "/foureyes explain Not so", "admin")
    (one,) = audit(foureyes, r)["exceptions"]
    assert (one["acceptance"]["by"]["login"], one["pull"]) == ("reviewer2", pull.number)
    done = foureyes("audit", "verify", "--key", "key.pub")
    assert done.returncode == 0
    assert done.stdout.startswith(f"ACCEPTED  {pull.merge_commit[:12]} #{pull.number} by reviewer2")
    assert r.issues == []
    period = ("--from", "2000-01-01", "--to", "2999-01-01", "--format", "json")
    report = json.loads(foureyes("audit", "report", "--key", "key.pub", *period).stdout)
    assert report["changes"][-1]["result"] == "accepted exception"
    assert 0 <= report["exceptions"][0]["seconds_to_accept"] < 300


def test_each_direct_push_has_an_issue_that_closes_only_that_push(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    proper = landed(r, {"b": "1"})
    written = r.write_commit({"a": "2"}, "Fix #1 @all", r.tip(), "reviewer")
    r.api("PATCH", "/git/refs/heads/main", {"sha": written})
    second = r.commit({"a": "3"})
    first, other = sorted(r.issues, key=lambda issue: issue.number)
    foureyes = auditor(r)

    assert first.title == f"Exception: {written[:7]} was pushed straight to main"
    assert "Pushed by `admin`" in first.body and "@all" not in first.body
    assert "no exception here" in answer(proper, EXPLAIN, "admin")
    first.close()
    assert first.state == "open"
    first.comment(EXPLAIN, by="developer")
    assert "You had a part in this" in answer(first, ACCEPT, "reviewer")
    assert "You had a part in this" in answer(first, ACCEPT, "admin")
    first.comment(ACCEPT, by="reviewer2")

    assert (first.state, other.state) == ("closed", "open")
    assert [found["commit"] for found in audit(foureyes, r)["findings"]] == [second]
    close(other)
    assert states(audit(foureyes, r)) == (["accepted", "accepted"], True)


def test_nobody_accepts_an_explanation_that_they_were_not_shown(repo, stage, auditor):
    r = repo({"a": "1"}, POLICY)
    r.commit({"a": "2"})
    (issue,) = r.issues
    issue.comment(EXPLAIN, by="admin")

    r.sim.webhooks("drop")
    issue.comment("/foureyes explain I felt like it.", by="admin")
    r.sim.webhooks("deliver")
    issue.comment(ACCEPT, by="reviewer")
    stage.advance(10)
    assert issue.app_comments[-1].startswith("Nothing was accepted")

    shown = issue.comments[-1]
    forged = shown["body"].replace("I felt like it.", "The checkout was down.")
    r.api("PATCH", f"/issues/comments/{shown['id']}", {"body": forged})
    assert "I felt like it." in answer(issue, ACCEPT, "reviewer")
    assert issue.state == "open"

    issue.comment(ACCEPT, by="reviewer")
    (one,) = audit(auditor(r), r)["exceptions"]
    assert (one["state"], one["explanations"][-1]["reason"]) == ("accepted", "I felt like it.")


def test_altered_evidence_is_never_accepted(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    pull = r.open_pull({"a": "2"})
    pull.merge()
    pull.comment(EXPLAIN, by="admin")
    summary = f"pulls/{pull.number}/README.md"
    true = r.files(AUDIT_BRANCH)[summary]
    foureyes = auditor(r)

    r.commit({summary: "All was well."}, branch=AUDIT_BRANCH)
    assert "Altered evidence cannot be accepted" in answer(pull, ACCEPT, "reviewer")
    r.commit({summary: true}, branch=AUDIT_BRANCH)
    pull.comment(ACCEPT, by="reviewer")
    assert states(audit(foureyes, r)) == (["accepted"], True)
    r.commit({summary: "All was well."}, branch=AUDIT_BRANCH)
    assert states(audit(foureyes, r)) == (["accepted"], False)

    r.delete_branch(AUDIT_BRANCH, by="admin")
    landed(r, {"b": "1"})
    assert states(audit(foureyes, r)) == (["accepted"], True)


def test_winding_a_branch_back_and_deleting_the_policy_are_exceptions(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    start = r.tip()
    landed(r, {"a": "2"})
    foureyes = auditor(r)

    r.api("PATCH", "/git/refs/heads/main", {"sha": start, "force": True})

    (issue,) = r.issues
    assert "It took 1 commit off the branch." in issue.body
    assert states(audit(foureyes, r, "--trunk", "origin/main")) == (["open"], False)
    close(issue)
    assert states(audit(foureyes, r, "--trunk", "origin/main")) == (["accepted"], True)
    deleted = r.commit({".github/foureyes.yml": None})
    r.commit({"a": "4"})
    assert [one.title.split()[1] for one in r.issues if one.state == "open"] == [deleted[:7]]


def test_a_push_to_another_target_is_announced_with_issues_turned_off(repo, stage, auditor):
    r = repo({"a": "1"}, {**POLICY, "branches": ["release/*"]})
    r.create_branch("release/1")
    pull = landed(r, {"b": "1"})
    r.configure(has_issues=False)

    pushed = r.commit({"a": "2"}, branch="release/1")

    assert f"{pushed[:7]} was pushed straight to release/1" in pull.app_comments[-1]
    foureyes = auditor(r)
    assert states(audit(foureyes, r)) == ([], True)
    assert states(audit(foureyes, r, "--branch", "release/1")) == (["open"], False)
    close(pull)
    assert states(audit(foureyes, r, "--branch", "release/1")) == (["accepted"], True)


def test_pushes_whose_webhooks_were_lost_are_found_and_many_share_an_issue(repo, stage, auditor):
    r = repo({"a": "1"}, POLICY)
    r.sim.webhooks("drop")
    for index in range(12):
        r.commit({"a": f"v{index}"}, by=("admin", "maintainer")[index % 2])
    r.sim.webhooks("deliver")
    r.sim.fail("POST", "/issues$", after=True)

    stage.wake(f"repo:{r.id}")
    stage.advance(30)

    assert ["It added 6 commits" in issue.body for issue in r.issues] == [True, True]
    for issue in r.issues:
        close(issue)
    assert states(audit(auditor(r), r)) == (["accepted", "accepted"], True)


def test_merges_that_keep_the_rules_are_no_exception(repo, stage):
    r = repo({"a": "1"}, POLICY)
    by_hand = r.open_pull({"b": "1"})
    by_hand.approve()
    by_hand.merge("rebase")
    by_push = r.open_pull({"c": "1"})
    by_push.approve()
    r.api("PATCH", "/git/refs/heads/main", {"sha": by_push.head})
    landed(r, {"d": "1"})

    stage.advance(3 * 3600)

    assert r.issues == []
    assert not any(path.startswith("exceptions/") for path in r.files(AUDIT_BRANCH))
