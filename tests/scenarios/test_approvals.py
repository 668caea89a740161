"""Whose approval counts, and for which change."""

from sqlalchemy import select

from github_app.trial.people.rules import Rules
from ledger.line import Landing
from tests.support.builds import BUILD, agents, task
from tests.support.path_checks import (
    APPROVED,
    DECISION,
    MERGE,
    PROTECTED,
    READY,
    STACK,
    WAITING,
    guarding,
    said,
    verdict,
    within,
)

CHANGED = "The approval of `reviewer` lapsed: the change is no longer the one that they approved."
LINES = "".join(f"line {n}\n" for n in range(10))


def approvals_on_record(stage, pull):
    query = select(Landing).filter_by(repo=pull.repo.id, pull=pull.number, state="verified")
    with stage.store.read() as db:
        approvals = db.scalars(query).one().facts["approvals"]
    seen = ("login", "commit", "base", "self_approval")
    return [{name: one[name] for name in seen} for one in approvals]


def test_each_rule_has_its_people_and_count_and_they_are_asked_once(repo):
    policy = guarding("@acme/qa", "@Reviewer2", "@developer", count=2)
    policy["protected"].append({"paths": ["*.sql"], "approvers": ["@maintainer"]})
    pull = repo(policy=policy).open_pull({DECISION: "Yes.", "db/a.sql": "1"}, draft=True)
    assert pull.requested_reviewers == []
    assert "Their review will be requested when this is no longer a draft." in said(pull)

    pull.set_draft(False)
    assert pull.requested_reviewers == ["maintainer", "reviewer2", "acme/qa"]
    with pull.repo.unsettled():
        pull.review("A question.", by="reviewer2")
        pull.push({"db/a.sql": "2"})
    with pull.repo.unsettled():
        for login in ("reviewer", "reviewer", "admin", "maintainer"):
            pull.approve(by=login)
    assert verdict(pull) == WAITING
    assert said(pull).startswith(
        "`docs/decisions/`: needs 2 approvals from `acme/qa`, `reviewer2` or `developer`."
        " Approved by `reviewer`. Can still approve: `reviewer2`."
    )
    assert [event["event"] for event in pull.events].count("review_requested") == 3

    pull.approve(by="reviewer2")
    assert verdict(pull) == ("success", "2 protected paths are approved")


def test_a_rule_that_nobody_can_meet_says_why(repo):
    policy = guarding("@acme/nobody")
    policy["protected"].append({"paths": ["db/"], "approvers": ["@developer"]})
    pull = repo(policy=policy).open_pull({DECISION: "Yes.", "db/a.sql": "1"})
    assert "GitHub shows the App no team `acme/nobody`." in said(pull)
    assert "Too few of them are left who did not ask for, open or push to this." in said(pull)


def test_approvals_that_do_not_count(repo, stage, monkeypatch):
    [ci] = [one for one in stage.github.world.installations.values() if one.app.slug == "ci"]
    monkeypatch.setattr(ci, "permissions", ci.permissions | {"pull_requests": "write"})
    r = repo(policy=guarding("@acme/core", "@triager"))
    pull = r.open_pull({DECISION: "Yes."})
    with r.unsettled():
        pull.push({"a.py": "1"}, by="reviewer")
        pull.push({"a.py": None})
        for login in ("reviewer", "reviewer2", "triager", "ci"):
            pull.approve(by=login)
    assert verdict(pull) == APPROVED

    r.set_role("reviewer2", "read")
    pull.label(MERGE)
    assert not pull.merged
    assert verdict(pull) == WAITING
    assert (
        "- The approval of `ci[bot]` does not count: it is a bot's.\n"
        "- The approval of `reviewer` does not count: they pushed to this pull request.\n"
        "- The approval of `reviewer2` does not count: they have no write permission.\n"
        "- The approval of `triager` does not count: they have no write permission."
    ) in said(pull)


def test_whoever_asked_an_agent_cannot_approve_its_work(repo):
    pull = task(repo(policy=agents("mkdir src; echo 1 >src/a.py"))).label(BUILD, by="reviewer").pull
    pull.approve()
    assert not pull.merged
    assert "`reviewer` does not count: they asked for this work." in said(pull, READY)
    pull.approve(by="reviewer2")
    assert pull.merged


def test_a_forks_owner_cannot_approve_it_though_another_opens_it(repo):
    r = repo(policy=guarding(), private=False)
    fork = r.fork("reviewer")
    fork.commit({DECISION: "Mine."}, by="reviewer")
    r.api("POST", "/pulls", {"title": "T", "head": "reviewer:main", "base": "main"}, "developer")
    [pull] = r.pulls
    pull.approve()
    assert verdict(pull) == WAITING
    assert "`reviewer` does not count: they pushed to this pull request." in said(pull)


def test_a_comment_keeps_an_approval_a_dismissal_ends_it_and_an_objection_blocks(repo):
    pull = repo(policy=guarding()).open_pull({DECISION: "Yes."})
    with pull.repo.unsettled():
        pull.approve()
        pull.review("One more thought.")
    pull.rerun(PROTECTED)
    assert verdict(pull) == APPROVED

    pull.dismiss()
    assert verdict(pull) == WAITING
    assert "The approval of `reviewer` lapsed: it was dismissed." in said(pull)

    with pull.repo.unsettled():
        pull.approve()
        pull.request_changes()
        pull.request_changes(by="triager")
        pull.push({DECISION: "Better."})
        pull.approve(by="reviewer2")
        pull.label(MERGE)
    assert not pull.merged
    assert "Changes are requested by `reviewer`." in said(pull, READY)
    pull.dismiss()
    assert pull.merged


def test_an_approval_carries_over_a_clean_restack_and_the_proof_is_kept(repo, stage):
    r = repo({DECISION: LINES}, guarding(line={"parallel": 1}))
    base, pull = r.tip(), r.open_pull({DECISION: "first\n" + LINES})
    approved = pull.head
    pull.approve()
    r.commit({DECISION: LINES + "last\n"})
    pull.label(MERGE)
    assert r.files()[DECISION] == f"first\n{LINES}last\n"
    assert pull.head != approved
    assert approvals_on_record(stage, pull) == [
        {"login": "reviewer", "commit": approved, "base": base, "self_approval": False}
    ]


def test_where_github_dismisses_it_the_app_says_so_and_waits(repo):
    r = repo(policy=guarding(), rules=Rules([STACK], True, approvals=1, dismiss_stale=True))
    pull = r.open_pull({DECISION: "Yes."})
    pull.approve()
    r.commit({"a.py": "1"})
    pull.label(MERGE)
    assert not pull.merged
    assert "GitHub's rules want it approved again since it was restacked." in pull.app_comments[-1]
    assert "reviewer" in pull.requested_reviewers
    pull.approve()
    assert pull.merged


def test_indentation_a_backdated_commit_and_a_resolved_conflict_lapse_it(repo):
    r = repo({DECISION: "if a:\n    b\n"}, guarding())
    pull = r.open_pull({DECISION: "if a:\n    b\n    c\n"})
    pull.approve()
    pull.push({}, "Only the message is new", force=True)
    assert verdict(pull) == APPROVED

    def push(text, parents):
        tree = r.api("POST", "/git/trees", {
            "base_tree": r.api("GET", f"/git/commits/{pull.head}")["tree"]["sha"],
            "tree": r.tree_rows({DECISION: text}, "developer"),
        })  # fmt: skip
        long_ago = {"name": "reviewer2", "email": "r@example.com", "date": "2001-01-01T00:00:00Z"}
        fields = {"tree": tree["sha"], "parents": parents, "author": long_ago}
        sha = r.api("POST", "/git/commits", fields | {"message": "M", "committer": long_ago})["sha"]
        r.api("PATCH", f"/git/refs/heads/{pull.branch}", {"sha": sha}, "developer")

    push("if a:\n    b\nc\n", [pull.head])
    assert verdict(pull) == WAITING
    assert CHANGED in said(pull)

    pull.approve()
    assert verdict(pull) == APPROVED
    push("if a:\n    b\nc\nd\n", [pull.head, r.commit({DECISION: "if a:\n    b\nd\n"})])
    assert verdict(pull) == WAITING
    assert CHANGED in said(pull)


def test_an_approval_names_one_commit_and_the_merge_pins_one(repo):
    r = repo(policy=guarding())
    pull = r.open_pull({"a.py": "read"})
    read = pull.head
    with r.unsettled():
        pull.push({"a.py": "pushed during the review"})
        pull.label(MERGE).approve(commit=read)
    assert not pull.merged
    assert CHANGED in said(pull, READY)

    r.sim.before("PUT", "/merge", lambda: pull.push({"a.py": "pushed during the merge"}))
    pull.approve()
    assert r.files(pull.branch)["a.py"] == "pushed during the merge"
    assert not pull.merged
    assert CHANGED in said(pull, READY)


def test_widening_the_radius_lapses_an_approval_and_narrowing_does_not(repo):
    pull = repo(policy=guarding()).open_pull({DECISION: "Yes."}, body=within("docs/"))
    pull.approve()
    pull.edit(body=within(DECISION))
    assert verdict(pull) == APPROVED
    for wider in (within("docs/", "src/"), "No radius at all."):
        pull.edit(body=wider)
        assert verdict(pull) == WAITING
        assert "`reviewer` lapsed: the blast radius was widened after it." in said(pull)
    pull.approve()
    assert verdict(pull) == APPROVED


def test_retargeting_lapses_an_approval_if_it_brings_more(repo):
    r = repo(policy=guarding())
    r.create_branch("other")
    same = r.open_pull({DECISION: "Yes."}, on="other")
    same.approve()
    same.retarget("main")
    assert verdict(same) == APPROVED

    r.commit({"unseen.py": "1"}, branch="other", by="developer")
    more = r.open_pull({DECISION: "No."}, on="other")
    more.label(MERGE).approve()
    assert verdict(more) == APPROVED
    more.retarget("main")
    assert verdict(more) == WAITING
    assert CHANGED in said(more)
    assert r.merged == []


def test_commits_that_the_target_hid_from_the_reviewer_are_not_approved(repo):
    r = repo(policy=guarding())
    r.create_branch("other")
    pull = r.open_pull({"unseen.py": "1"}, on="other")
    hidden = pull.head
    pull.push({DECISION: "Yes."})
    r.api("PATCH", "/git/refs/heads/other", {"sha": hidden}, "developer")
    pull.approve()
    pull.retarget("main")
    assert verdict(pull) == WAITING


def test_one_who_works_alone_approves_a_named_commit(repo, stage):
    r = repo(policy=guarding("@developer", approvals={"allow_self_approval": True}))
    pull = r.open_pull({DECISION: "Yes."})
    first = pull.head
    pull.label(MERGE).comment("/foureyes approve")
    assert pull.app_comments[-1].startswith(
        f"Name the commit that you approve. The head is now: `/foureyes approve {first}`"
    )
    second = pull.push({DECISION: "No."})
    with r.unsettled():
        pull.comment(f"/foureyes approve {first}")
        pull.comment(f"/foureyes approve {second}", by="triager")
    assert not pull.merged
    assert "The approval of `developer` lapsed: the change is no longer" in said(pull)

    pull.comment(f"/foureyes approve {second[:7]}")
    assert [(a["login"], a["self_approval"]) for a in approvals_on_record(stage, pull)] == [
        ("developer", True)
    ]


def test_by_default_an_author_cannot(repo):
    pull = repo(policy=guarding()).open_pull({"a.py": "1"})
    pull.label(MERGE).comment(f"/foureyes approve {pull.head}")
    assert not pull.merged
    assert pull.app_comments[-1].startswith("A pull request is approved with a review.")
