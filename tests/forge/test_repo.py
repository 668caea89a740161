"""The client against the simulated GitHub."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from forge.app import GitHubApp
from forge.errors import Conflict, NotAllowed, NotFound, Unavailable, Uninstalled, Unprocessable
from forge.mirror import Mirrors, PushRefused
from forge.push import push
from github_app.trial.people import Rules
from policies.paths.diffs import EXECUTABLE, FILE, LINK, SUBMODULE, Entry
from policies.reports import Annotation, Button, CheckReport
from policies.rules.branch_rules import BranchRules, RuleCheck
from tests.support.harness import workflow

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def app(github):
    with closing(GitHubApp(github.app.id, github.private_key, github.url, github.url, 0)) as app:
        yield app


@pytest.fixture
def r(github):
    return github.people.create_repo({"a.py": "1\n", "d/x": "x\n", "f": "f\n"})


@pytest.fixture
def api(github, app, r):
    return app.repo(github.installation().id, r.full_name)


@pytest.fixture
def mirror(api, r, tmp_path):
    return Mirrors(tmp_path / "mirrors").open(r.id, api.git_url, api.git_token)


def test_the_app_and_its_installations(github, app, api, r):
    (installation,) = app.installations()
    r.configure(allow_rebase_merge=False)
    github.expire_tokens()

    assert (app.identity().login, app.identity().owner) == ("foureyes[bot]", "acme")
    assert (installation.account, installation.suspended) == ("acme", False)
    assert [repo.full_name for repo in app.repositories(installation.id)] == [r.full_name]
    assert (api.info().default_branch, api.info().merge_methods) == ("main", {"merge", "squash"})
    github.suspend()
    github.expire_tokens()
    with pytest.raises(Uninstalled):
        api.info()


def test_failed_deliveries_are_listed_and_sent_again(app, r):
    (latest,) = app.deliveries(since=LONG_AGO, failed_only=True, limit=1)

    app.redeliver(latest.id)
    r.settle()

    assert [delivery.guid for delivery in app.deliveries()].count(latest.guid) == 2
    assert app.deliveries(since=datetime.now(UTC) + timedelta(hours=1)) == []


def test_people(api):
    logins = ["admin", "maintainer", "developer", "triager", "outsider", "ci[bot]", "nobody"]
    permissions = {login: api.permission(login) for login in logins}

    assert [name for name, p in permissions.items() if p.can_write] == logins[:3]
    assert [name for name, p in permissions.items() if p.can_maintain] == api.maintainers()
    assert api.maintainers() == ["admin", "maintainer"]
    assert api.team_members("acme", "core") == ["reviewer", "reviewer2"]
    with pytest.raises(NotFound):
        api.team_members("acme", "nobody")


def test_issues_labels_and_comments(api, r):
    theirs = r.open_issue("Task", "Text").label("foureyes:build")
    assert api.last_edited_at(theirs.number) is None
    theirs.edit(body="Other text")
    theirs.comment("/foureyes status")
    child = api.create_issue("Part", "Body", ["part"])
    api.add_sub_issue(theirs.number, child.id)
    for _ in range(2):
        api.create_label("a/b #1", "ffffff", "Odd")
        api.add_label(child.number, "a/b #1")
    for _ in range(2):
        api.remove_label(child.number, "a/b #1")
    api.edit_comment(api.create_comment(child.number, "First").id, "Second")
    api.close_issue(child.number)

    assert api.last_edited_at(theirs.number) is not None
    assert [(i.body, i.author) for i in api.issues("foureyes:build")] == [
        ("Other text", "developer")
    ]
    assert [(i.state, i.labels) for i in api.sub_issues(theirs.number)] == [("closed", ("part",))]
    event = api.issue_events(theirs.number)[0]
    assert (event.event, event.actor, event.label) == ("labeled", "developer", "foureyes:build")
    assert [(c.issue, c.is_bot, c.body) for c in api.recent_comments(LONG_AGO)] == [
        (theirs.number, False, "/foureyes status"),
        (child.number, True, "Second"),
    ]
    assert len(api.comments(child.number)) == 1 and "a/b #1" in api.labels()


def test_a_renamed_repository_is_followed(api, r):
    number = r.open_issue("Task").number
    r.configure(name="renamed")

    api.create_comment(number, "Hello")

    assert (api.info().full_name, api.issue(number).title) == ("acme/renamed", "Task")
    assert len(api.comments(number)) == 1


def test_pulls_and_reviews(api, mirror, r):
    fork = r.open_pull({"b.py": "1"}, author="outsider", fork=True, branch="a#b")
    r.create_branch("a#b", r.write_commit({"a.py": "2\n"}, "Two", r.tip(), "developer"))
    ours = api.create_pull("a#b", "main", "Title", "Body")
    api.request_reviewers(ours.number, ["reviewer2"], ["qa"])
    requested = api.edit_pull(ours.number, title="New")
    asked = r.pull_from("a#b").requested_reviewers
    review = r.pull_from("a#b").request_changes("No", comments={("a.py", 1): "Here"})

    assert requested.title == "New"
    assert asked == ["reviewer2", "acme/qa"]
    assert [pull.title for pull in api.pulls(head="a#b")] == ["New"]
    assert (len(api.pulls(base="main")), len(api.pulls(limit=1))) == (2, 1)
    assert api.pull(fork.number).head_repo == "outsider/repo-1"
    assert api.pull(fork.number).is_fork and mirror.fetch_pull(fork.number) == fork.head
    assert [(v.author, v.state, v.commit_id) for v in api.reviews(ours.number)] == [
        ("reviewer", "CHANGES_REQUESTED", ours.head_sha)
    ]
    assert [(c.path, c.line, c.body, c.review) for c in api.review_comments(ours.number)] == [
        ("a.py", 1, "Here", review)
    ]
    with pytest.raises(Unprocessable, match="already exists"):
        api.create_pull("a#b", "main", "Title", "Body")


def test_merging_pins_the_head_and_is_never_repeated(api, r):
    first, second = r.open_pull({"b.py": "1"}), r.open_pull({"c.py": "1"})
    with pytest.raises(Conflict):
        api.merge(first.number, second.head, "squash", "T", "M")
    assert api.landed_commit(first.number) is None

    assert api.merge(first.number, first.head, "squash", "T", "M") == r.tip()
    assert r.log()[0] == "T\n\nM"

    stale = second.head
    api.update_branch(second.number, stale)
    r.settle()
    assert second.head != stale
    r.sim.fail("PUT", "/merge$", 405)
    r.sim.fail("PUT", "/merge$", 502, after=True)
    for failure in (NotAllowed, Unavailable):
        with pytest.raises(failure):
            api.merge(second.number, second.head, "merge", "T", "M")
    assert api.landed_commit(second.number) == r.tip()
    assert api.pull(second.number).merged_by == "foureyes[bot]"
    assert all(pull.merged for pull in api.pulls("closed"))


def test_a_native_stack_merges_asynchronously(api, r):
    lower = r.open_pull({"b.py": "1"})
    r.stack(lower, r.open_pull({"c.py": "1"}, on=lower))
    assert api.pull(lower.number).in_native_stack

    started = api.merge_async(lower.number, lower.head, "squash", "T", "M")
    r.settle()

    done = api.merge_async_status(lower.number, started.uuid)
    assert (started.status, done.status, done.sha) == ("pending", "merged", r.tip())
    draft = r.open_pull({"d.py": "1"}, draft=True)
    assert api.merge_async(draft.number, draft.head, "squash", "T", "M").status == "failed"


def test_a_report_past_githubs_limits_is_published_whole(api, r):
    notes = tuple(Annotation(f"p{n}\udcff", "t" * 300, "Outside") for n in range(120))
    button = Button("retry", "Retry", "Try again")
    run = api.create_check(r.tip(), CheckReport("ours", None, "Working", "Wait"), external_id="k")

    api.update_check(run.id, CheckReport("ours", "failure", "No", "é" * 40_000, notes, (button,)))

    check = r.checks("main")["ours"]
    assert (run.status, run.external_id, check.conclusion) == ("in_progress", "k", "failure")
    assert (len(check.annotations), check.actions[0]["identifier"]) == (120, "retry")


def test_every_run_the_latest_statuses_logs_and_deployments(api, r):
    def failing(job):
        job.log = "1 test failed"
        return False

    r.sim.ci.rule = failing
    sha = r.commit(workflow("unit", on="push"))
    with r.unsettled():
        for _ in range(101):
            r.report_check(sha, "lint")
        for context, state in [("Jenkins", "success"), ("jenkins", "failure")]:
            r.api("POST", f"/statuses/{sha}", {"context": context, "state": state}, "ci")
        r.deploy(sha, "preview", "https://preview.example.com")

    unit, *lints = api.check_runs(sha)

    assert (unit.app_slug, unit.conclusion, len(lints)) == ("github-actions", "failure", 101)
    assert "1 test failed" in api.job_log(unit.id) and api.job_log(lints[0].id) is None
    assert [(s.state, s.creator) for s in api.statuses(sha)] == [("failure", "ci[bot]")]
    assert [(d.state, d.url) for d in api.deployments(sha, "preview")] == [
        ("success", "https://preview.example.com")
    ]


@pytest.mark.parametrize("classic", [False, True])
def test_rules(api, r, classic):
    assert api.rules("main") == api.rules("not/yet") == BranchRules()
    flags = dict.fromkeys(["strict", "dismiss_stale", "last_push", "signatures", "linear"], True)
    r.protect(Rules(checks=["lint", ("ci", 1002)], approvals=2, classic=classic, **flags))

    assert api.rules("main") == BranchRules(
        pull_request=True,
        required_checks=(RuleCheck("lint"), RuleCheck("ci", 1002)),
        up_to_date=True,
        approvals=2,
        dismiss_stale_approvals=True,
        last_push_approval=True,
        signatures=True,
        linear_history=True,
        merge_methods=frozenset({"squash", "rebase"}),
        blocks_force_push=True,
        blocks_deletion=True,
    )


def test_a_free_plan_has_no_rules(api, r):
    r.configure(private=True)
    r.sim.quirks.free_plan = True

    assert api.rules("main") == BranchRules()
    assert r.sim.requests[-1].status == 403


def test_github_signs_a_copy_of_any_commit_and_shows_who_pushed(api, mirror, r):
    base = r.commit(workflow(on="push"))
    r.protect(Rules(signatures=True))
    mirror.fetch(base)
    files = {
        "binary": (FILE, b"\xff\0"),
        "empty": (FILE, b""),
        "crlf": (FILE, "é\r\n".encode()),
        "a.py": (EXECUTABLE, b"1\n"),
        "d": (LINK, b"a.py"),
        "f/now-a-folder": (FILE, b"x"),
        **{f"many/{n}": (FILE, b"%d" % n) for n in range(101)},
    }
    blobs = mirror.write_blobs(content for _, content in files.values())
    put = [Entry(path, files[path][0], blob) for path, blob in zip(files, blobs, strict=True)]
    tree = mirror.edit_tree(base, [*put, Entry("sub", SUBMODULE, "1" * 40)], ["d/x", "f"])
    local = mirror.make_commit(tree, [base], "Work", at=LONG_AGO)
    with pytest.raises(PushRefused, match="signature"):
        push(mirror, "main", local, base)
    runs = len(r.sim.ci.runs)

    signed = api.signed_copy(mirror, local, base)

    assert (mirror.tree(signed), mirror.commit(signed).parents) == (tree, (base,))
    assert (r.branches, len(r.sim.ci.runs)) == (["main"], runs)
    push(mirror, "main", signed, base)
    assert [(a.actor, a.after) for a in api.branch_activity("main", limit=2)] == [
        ("foureyes[bot]", signed),
        ("admin", base),
    ]
