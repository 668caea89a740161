"""Exceptions, from the webhook that causes one to the `audit verify` that lists it as accepted."""

import json

import pytest

from policies.evidence.statement import AUDIT_BRANCH
from tests.support.lines import MERGING

POLICY = {"version": 1, "required_checks": []}
EXPLAIN, ACCEPT = "/foureyes explain The checkout was down.", "/foureyes accept"


def audit(foureyes, r, *options):
    r.git(foureyes.clone, "fetch", "--quiet", "--force")
    done = foureyes("audit", "verify", "--key", "key.pub", "--json", *options)
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["findings"])
    return result


def report(foureyes, last="2999-01-01"):
    period = ("--from", "2000-01-01", "--to", last, "--trunk", "origin/main", "--format", "json")
    return json.loads(foureyes("audit", "report", "--key", "key.pub", *period).stdout)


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
    assert "no condition" in answer(pull, f"{ACCEPT} once there is a postmortem", "reviewer2")
    assert states(audit(foureyes, r)) == (["explained"], False)

    assert "The exception is closed" in answer(pull, "/Foureyes Accept.", "reviewer2")

    assert "its record does not change" in answer(pull, "/foureyes explain Not so", "admin")
    (one,) = audit(foureyes, r)["exceptions"]
    assert (one["acceptance"]["by"]["login"], one["pull"]) == ("reviewer2", pull.number)
    done = foureyes("audit", "verify", "--key", "key.pub")
    assert done.returncode == 0
    assert done.stdout.startswith(f"ACCEPTED  {pull.merge_commit[:12]} #{pull.number} by reviewer2")
    assert r.issues == []
    reported = report(foureyes)
    assert reported["changes"][-1]["result"] == "accepted exception"
    assert 0 <= reported["exceptions"][0]["seconds_to_accept"] < 300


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
    assert "waits for a writer to give its cause" in answer(first, "/foureyes status", "admin")
    first.close()
    assert first.state == "open"
    typed = "List<T> broke, as a<b and c>d. <!-- Hidden. -->"
    assert "Hidden." in answer(first, f"/foureyes explain: {typed}", "developer")
    assert "You had a part in this" in answer(first, ACCEPT, "reviewer")
    assert "You had a part in this" in answer(first, ACCEPT, "admin")
    for hedged in (f"Only if QA signs off:\n{ACCEPT}", f"{ACCEPT}\nif QA signs off"):
        assert "no other words" in answer(first, hedged, "reviewer2")
    first.comment(f"> Hidden.\r\n\r\n{ACCEPT}", by="reviewer2")

    assert (first.state, other.state) == ("closed", "open")
    result = audit(foureyes, r)
    assert [found["commit"] for found in result["findings"]] == [second]
    assert result["exceptions"][0]["explanations"][0]["reason"] == typed
    close(other)
    assert states(audit(foureyes, r)) == (["accepted", "accepted"], True)


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_an_exception_whose_issue_is_deleted_gets_another(repo, stage, auditor, webhooks):
    r = repo({"a": "1"}, POLICY)
    r.commit({"a": "2"})
    (first,) = r.issues
    title = first.title
    first.comment(EXPLAIN, by="admin")

    r.sim.webhooks(webhooks)
    first.delete()
    r.sim.webhooks("deliver")
    stage.advance(0 if webhooks == "deliver" else 4500)

    (second,) = r.issues
    assert second.title == title
    assert "The checkout was down." in answer(second, ACCEPT, "reviewer2")
    second.comment(ACCEPT, by="reviewer2")
    assert states(audit(auditor(r), r)) == (["accepted"], True)


def test_an_issue_that_was_closed_unheard_is_opened_again(repo, stage):
    r = repo({"a": "1"}, POLICY)
    r.commit({"a": "2"})
    (issue,) = r.issues
    r.sim.webhooks("lose")
    issue.close()
    r.sim.webhooks("deliver")

    stage.advance(4500)

    assert (issue.state, len(issue.app_comments)) == ("open", 1)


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


def test_an_untested_tree_that_the_app_landed_can_be_accepted(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    r.sim.before("PUT", MERGING, lambda: r.commit({"sneaked": "in"}))
    raced = landed(r, {"a": "2"})
    (pushed,) = [issue for issue in r.issues if issue.title.startswith("Exception")]
    close(pushed)
    foureyes = auditor(r)
    assert [one["commit"] for one in audit(foureyes, r)["findings"]] == [raced.merge_commit]

    close(raced)

    assert states(audit(foureyes, r)) == (["accepted", "accepted"], True)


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


def test_what_a_force_push_takes_off_the_audit_branch_comes_back(repo, stage, auditor):
    r = repo({"a": "1"}, POLICY)
    landed(r, {"a": "2"})
    early, start = r.tip(AUDIT_BRANCH), r.tip()
    landed(r, {"a": "3"})
    r.api("PATCH", "/git/refs/heads/main", {"sha": start, "force": True})
    whole = r.files(AUDIT_BRANCH)

    r.api("PATCH", f"/git/refs/heads/{AUDIT_BRANCH}", {"sha": early, "force": True})
    stage.wake(f"repo:{r.id}")

    assert r.files(AUDIT_BRANCH) == whole
    assert states(audit(auditor(r), r, "--trunk", "origin/main")) == (["open"], False)


def move(r, sha, by):
    r.api("PATCH", "/git/refs/heads/main", {"sha": sha, "force": True}, by)


def open_issue(r):
    (issue,) = [issue for issue in r.issues if issue.state == "open"]
    return issue


@pytest.mark.parametrize("came", ["landed", "pushed"])
def test_an_acceptance_does_not_cover_the_same_push_when_it_is_made_again(repo, auditor, came):
    r = repo({"a": "1"}, POLICY)
    before = landed(r, {"b": "1"}).merge_commit
    if came == "landed":
        commit = landed(r, {"a": "2"}).merge_commit
    else:
        commit = r.commit({"a": "2"})
        close(open_issue(r))
    foureyes = auditor(r)
    move(r, before, "admin")
    close(open_issue(r))

    for sha, by in ((commit, "reviewer"), (before, "maintainer")):
        move(r, sha, by)

        issue = open_issue(r)
        assert f"Pushed by `{by}`" in issue.body
        assert not audit(foureyes, r, "--trunk", "origin/main")["ok"]
        close(issue)
        assert audit(foureyes, r, "--trunk", "origin/main")["ok"]


def test_a_push_that_comes_and_goes_unseen_a_second_time_is_found(repo, stage):
    r = repo({"a": "1"}, POLICY)
    start = r.tip()
    commit = r.commit({"a": "2"})
    move(r, start, "admin")
    r.sim.webhooks("hold")
    move(r, commit, "reviewer")
    move(r, start, "maintainer")

    r.sim.webhooks("deliver")
    stage.advance(4500)

    *_, last = issues = sorted(r.issues, key=lambda issue: issue.number)
    assert len(issues) == 3 and "Pushed by `maintainer`" in last.body
    last.comment(EXPLAIN, by="admin")
    assert "You had a part in this" in answer(last, ACCEPT, "reviewer")


def test_a_merge_by_git_pull_is_not_said_to_have_lost_anything(repo, tmp_path):
    r = repo({"a": "1"}, POLICY)
    clone, who = (
        r.clone(tmp_path / "clone"),
        ("-c", "user.name=D", "-c", "user.email=d@example.com"),
    )
    r.git(clone, *who, "commit", "--allow-empty", "-m", "Mine")
    landed(r, {"b": "1"})
    r.git(clone, *who, "pull", "--no-rebase", "--no-edit")

    with r.unsettled():
        r.git(clone, "push", "origin", "main")

    said = open_issue(r).body
    assert "It moved 1 commit off the branch" in said and "no longer on it" not in said


def test_a_targets_exception_stays_open_though_the_trunk_takes_its_commit(repo, stage, auditor):
    r = repo({"a": "1"}, {**POLICY, "branches": ["release/*"]})
    r.create_branch("release/1")
    stage.wake(f"repo:{r.id}")
    pushed = r.commit({"a": "2"}, branch="release/1")
    first = open_issue(r)
    move(r, pushed, "admin")
    close(max(r.issues, key=lambda issue: issue.number))
    foureyes = auditor(r)

    assert states(audit(foureyes, r, "--branch", "release/1")) == (["open"], False)
    close(first)
    assert states(audit(foureyes, r, "--branch", "release/1")) == (["accepted"], True)


def test_a_merge_from_weeks_ago_is_an_exception_of_which_nobody_is_notified(repo, stage, auditor):
    r = repo({"a": "1"}, POLICY)
    pull = r.open_pull({"a": "2"})
    r.sim.webhooks("lose")
    pull.merge()
    stage.advance(15 * 24 * 3600)
    r.sim.webhooks("deliver")

    assert not any("### Exception" in said for said in pull.app_comments)
    foureyes = auditor(r)
    assert states(audit(foureyes, r)) == (["open"], False)
    close(pull)
    assert states(audit(foureyes, r)) == (["accepted"], True)


def test_with_no_issues_pushes_take_turns_on_a_landed_pull_request(repo, auditor):
    r = repo({"a": "1"}, POLICY, has_issues=False)
    pushed = r.commit({"a": "2"})
    foureyes = auditor(r)
    assert states(audit(foureyes, r)) == (["open"], False)

    pull = landed(r, {"b": "1"})

    assert f"{pushed[:7]} was pushed straight to main" in pull.app_comments[-1]
    second = r.commit({"a": "3"})
    pull.comment(EXPLAIN, by="admin")
    pull.comment(ACCEPT, by="reviewer2")
    assert states(audit(foureyes, r)) == (["accepted", "open"], False)
    assert f"{second[:7]} was pushed straight to main" in pull.app_comments[-1]
    close(pull)
    assert states(audit(foureyes, r)) == (["accepted", "accepted"], True)


def test_winding_a_branch_back_and_deleting_the_policy_are_exceptions(repo, auditor):
    r = repo({"a": "1"}, POLICY)
    start = r.tip()
    pull = landed(r, {"a": "2"})
    foureyes = auditor(r)

    r.api("PATCH", "/git/refs/heads/main", {"sha": start, "force": True})

    (issue,) = r.issues
    assert "It took 1 commit off the branch." in issue.body
    assert f"Taken off:\n\n- {pull.merge_commit[:12]}" in issue.body
    assert states(audit(foureyes, r, "--trunk", "origin/main")) == (["open"], False)
    assert not any(one["in_period"] for one in report(foureyes, "2001-01-01")["findings"])
    close(issue)
    assert states(audit(foureyes, r, "--trunk", "origin/main")) == (["accepted"], True)
    assert report(foureyes)["exceptions"][0]["unlanded"][0]["title"] == pull.title
    r.commit({f"pulls/{pull.number}/statement.json": None}, branch=AUDIT_BRANCH)
    assert states(audit(foureyes, r, "--trunk", "origin/main")) == (["accepted"], False)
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
    r.sim.webhooks("lose")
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


@pytest.mark.parametrize("webhooks", ["hold", "lose"])
def test_a_push_that_is_taken_back_before_the_app_looks_is_found(repo, stage, webhooks, tmp_path):
    r = repo({"a": "1"}, POLICY)
    start, clone = r.tip(), r.clone(tmp_path / "clone")
    r.sim.webhooks(webhooks)
    brief = r.commit({"a": "2"}, "Gone in a moment", by="maintainer")
    r.api("PATCH", "/git/refs/heads/main", {"sha": start, "force": True})
    author = "--author=Reviewer <reviewer@users.noreply.github.com>"

    r.sim.webhooks("deliver")
    stage.advance(0 if webhooks == "hold" else 4500)

    (issue,) = r.issues
    assert f"- {brief[:12]} Gone in a moment" in issue.body
    issue.comment(EXPLAIN, by="admin")
    assert "You had a part in this" in answer(issue, ACCEPT, "maintainer")
    r.git(clone, "commit", "--allow-empty", author, "-m", "By a short address")
    r.git(clone, "push")
    r.settle()
    r.issues[1].comment(EXPLAIN, by="admin")
    assert "You had a part in this" in answer(r.issues[1], ACCEPT, "reviewer")


def test_merges_that_keep_the_rules_are_no_exception(repo, stage, auditor):
    r = repo({"a": "1"}, POLICY)
    foureyes = auditor(r)
    for way in ("rebase", "--ff-only", "--no-ff"):
        pull = r.open_pull({f"file{way}": "1"})
        pull.push({f"file{way}": "2"}, by="maintainer")
        pull.approve()
        if way == "rebase":
            pull.merge(way)
            continue
        r.git(foureyes.clone, "pull", "--quiet")
        r.git(foureyes.clone, "merge", way, "--no-edit", pull.head)
        r.git(foureyes.clone, "push")
        r.settle()
    landed(r, {"d": "1"})

    stage.advance(3 * 3600)

    assert (r.issues, states(audit(foureyes, r))) == ([], ([], True))
    written = [[name.split()[0] for name in row["authors"]] for row in report(foureyes)["changes"]]
    assert written[-4:-1] == 3 * [["developer", "maintainer"]]
