import pytest

from github_app.trial.people import ApiError, Rules

LINES = "".join(f"line {number}\n" for number in range(20))


def test_a_pull_request_needs_commits_and_is_opened_once(app, r):
    pull = r.open_pull({"b.txt": "1"})
    r.create_branch("empty")

    for head, why in [
        (pull.branch, "already exists"),
        ("empty", "No commits"),
        ("absent", "not found"),
    ]:
        refused = app("POST", "~/pulls", {"title": "x", "head": head, "base": "main"})
        assert (refused.status_code, why in refused.text) == (422, True)


def test_file_lists_stop_and_renames_name_their_origin(app, make):
    r = make({"old.txt": LINES})
    renamed = r.open_pull({"old.txt": None, "new.txt": LINES})
    large = r.open_pull({f"many/{number}": "same" for number in range(3001)})

    (file,) = app("GET", f"~/pulls/{renamed.number}/files").json()
    assert (file["status"], file["filename"], file["previous_filename"]) == (
        "renamed",
        "new.txt",
        "old.txt",
    )
    assert large.data["changed_files"] == 3001
    assert len(app("GET", f"~/pulls/{large.number}/files?per_page=100&page=30").json()) == 100
    assert app("GET", f"~/pulls/{large.number}/files?per_page=100&page=31").json() == []
    assert len(app("GET", f"~/compare/main...{large.branch}").json()["files"]) == 300


def test_the_listed_base_does_not_follow_the_trunk(r):
    pull, before = r.open_pull({"b.txt": "1"}), r.tip()
    after = r.commit({"c.txt": "1"})
    assert pull.data["base"]["sha"] == before
    pull.push({"b.txt": "2"})
    assert (pull.data["base"]["sha"], pull.changed_files) == (after, ["b.txt"])


def test_deleting_a_base_closes_its_children_until_it_is_restored(r):
    parent = r.open_pull({"b.txt": "1"})
    child = r.open_pull({"c.txt": "1"}, on=parent)
    parent.merge()
    r.delete_branch(parent.branch)

    assert child.state == "closed"
    with pytest.raises(ApiError, match="has been deleted"):
        child.reopen()
    with pytest.raises(ApiError, match="closed pull request"):
        child.retarget("main")
    r.create_branch(parent.branch, parent.head)
    child.reopen()
    child.retarget("main")
    # It still carries the commit that was squashed.
    assert (child.state, len(child.commits)) == ("open", 2)


@pytest.mark.parametrize("automatic", [True, False])
def test_auto_delete_and_the_button_retarget_children(make, sent, automatic):
    r = make(delete_branch_on_merge=automatic)
    parent = r.open_pull({"b.txt": "1"})
    child = r.open_pull({"c.txt": "1"}, on=parent)
    parent.merge()
    if not automatic:
        parent.delete_branch()

    assert (child.state, child.base, parent.branch in r.branches) == ("open", "main", False)
    assert sent("pull_request.edited")[0]["changes"]["base"]["ref"] == {"from": parent.branch}


def test_closing_keywords_work_only_against_the_trunk(r):
    issues = [r.open_issue(title) for title in "abcd"]
    parent = r.open_pull({"b.txt": "1"}, body="Fixes #1, not `fixes #3`")
    r.open_pull({"c.txt": "1"}, on=parent, body="Fixes #2").merge()
    parent.merge()
    r.commit({"d.txt": "1"}, "Closes acme/repo-1#4")

    assert [issue.state for issue in issues] == ["closed", "open", "open", "closed"]


def test_pushing_the_head_to_the_base_merges_it(r):
    pull = r.open_pull({"b.txt": "1"})
    r.api("PATCH", "/git/refs/heads/main", {"sha": pull.head})
    assert r.merged == [pull]


def test_reviews(r, sent):
    pull = r.open_pull({"b.txt": "1"})
    with pytest.raises(ApiError, match="your own pull request"):
        pull.approve(by="developer")
    for login in ("developer", "outsider"):
        with pytest.raises(ApiError, match="422"):
            r.api("POST", "/pulls/1/requested_reviewers", {"reviewers": [login]})
    r.api(
        "POST", "/pulls/1/requested_reviewers", {"reviewers": ["admin"], "team_reviewers": ["qa"]}
    )
    assert pull.requested_reviewers == ["admin", "acme/qa"]
    id = pull.request_changes(comments={("b.txt", 1): "Why?"})
    assert pull.requested_reviewers == ["admin"]
    r.api("DELETE", "/pulls/1/requested_reviewers", {"reviewers": ["admin"]})
    pull.dismiss()

    assert [one["body"] for one in r.items(f"/pulls/1/reviews/{id}/comments")] == ["Why?"]
    states = [event["review"]["state"] for event in sent("pull_request_review")]
    assert (states, pull.reviews[0]["state"]) == (["changes_requested", "dismissed"], "DISMISSED")
    assert [event["event"] for event in pull.events][-2:] == [
        "review_request_removed",
        "review_dismissed",
    ]


def test_stale_approvals_go_when_the_diff_or_merge_base_changes(make, sent):
    r = make(rules=Rules(dismiss_stale=True))
    pull = r.open_pull({"b.txt": "1"})

    def survives(action):
        pull.approve()
        action()
        return pull.reviews[-1]["state"] == "APPROVED"

    assert survives(lambda: pull.push({}))
    assert survives(lambda: r.commit({"c.txt": "1"}))
    assert not survives(pull.update_branch)
    assert not survives(lambda: pull.push({"b.txt": "2"}))
    child = r.open_pull({"d.txt": "1"}, on=pull)
    child.approve()
    announced = len(sent("pull_request_review.dismissed"))
    child.retarget("main")
    assert child.reviews[0]["state"] == "DISMISSED"
    assert len(sent("pull_request_review.dismissed")) == announced


def test_quirks_of_a_pull_request(app, r, sent):
    pull = r.open_pull({"b.txt": "1"})
    old = pull.head
    pull.approve()
    r.sim.quirks.rewrite_review_commits = True
    r.sim.quirks.lagging_head = r.sim.quirks.mergeable_null = 1
    new = pull.push({"b.txt": "2"}, force=True)

    reads = [app("GET", "~/pulls/1").json() for _ in "12"]
    assert [(one["head"]["sha"], one["mergeable"]) for one in reads] == [(old, None), (new, True)]
    assert pull.reviews[0]["commit_id"] == new
    assert sent("pull_request_review")[0]["review"]["commit_id"] == old


def test_updating_a_forks_branch(app, r):
    pull = r.open_pull({"b.txt": "1"}, author="outsider", fork=True)
    assert app("PUT", "~/pulls/1/update-branch").status_code == 422
    r.commit({"c.txt": "1"})
    assert app("PUT", "~/pulls/1/update-branch", {"expected_head_sha": r.tip()}).status_code == 422
    assert (
        app("PUT", "~/pulls/1/update-branch", {"expected_head_sha": pull.head}).status_code == 202
    )
    assert "c.txt" in r.files(pull.head)


def test_deleting_a_fork_closes_its_pull_request(make):
    r = make(private=True)
    pull = r.open_pull({"b.txt": "1"}, fork=True)
    r.fork("developer").api("DELETE", "")

    assert (pull.state, pull.data["head"]["repo"]) == ("closed", None)
    with pytest.raises(ApiError, match="has been deleted"):
        pull.reopen()
