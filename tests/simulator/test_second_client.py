"""PyGithub, which we did not write, uses the simulator as it would GitHub."""

import pytest
from github import Auth, Github, GithubException, GithubIntegration, InputGitTreeElement

UNPACED = {"seconds_between_requests": 0, "seconds_between_writes": 0, "retry": None}


@pytest.fixture
def client(github):
    return lambda login: Github(
        auth=Auth.Token(github.tokens[login]), base_url=github.url, **UNPACED
    )


@pytest.fixture
def repo(client):
    made = client("admin").get_organization("acme").create_repo("shop")
    made.create_file("README.md", "Begin", "# Shop\n")
    return made


def test_issues(client, repo):
    shop = client("developer").get_repo("acme/shop")
    issue, child = shop.create_issue("Parent", "Text"), shop.create_issue("Child", labels=["bug"])
    issue.add_to_labels("foureyes:build")
    issue.add_sub_issue(child.id)
    comment = issue.create_comment("First")
    comment.edit("Second")
    comment.create_reaction("eyes")
    issue.edit(title="Renamed")
    child.edit(state="closed")

    assert [one.title for one in shop.get_issues(labels=["foureyes:build"])] == ["Renamed"]
    assert [one.body for one in shop.get_issue(1).get_comments()] == ["Second"]
    assert [one.state for one in issue.get_sub_issues()] == ["closed"]
    assert [one.event for one in issue.get_events()] == ["labeled", "sub_issue_added", "renamed"]
    assert "commented" in [one.event for one in issue.get_timeline()]
    assert {label.name for label in shop.get_labels()} == {"bug", "foureyes:build"}
    comment.delete()
    issue.remove_from_labels("foureyes:build")
    assert (shop.get_issue(1).comments, list(issue.get_labels())) == (0, [])


def test_a_pull_request_from_branch_to_merge(client, repo):
    shop = client("developer").get_repo("acme/shop")
    shop.create_git_ref("refs/heads/feature/x", shop.get_branch("main").commit.sha)
    shop.create_file("src/a.py", "Add a", "a = 1\n", branch="feature/x")
    pull = shop.create_pull(base="main", head="feature/x", title="Add a", body="Why")
    pull.create_review_request(reviewers=["reviewer"], team_reviewers=["qa"])
    assert [user.login for user in pull.get_review_requests()[0]] == ["reviewer"]
    remark = {"path": "src/a.py", "line": 1, "body": "Nice"}
    theirs = client("reviewer").get_repo("acme/shop").get_pull(pull.number)
    theirs.create_review(body="Good", event="APPROVE", comments=[remark])
    ci = client("ci").get_repo("acme/shop")
    ci.create_check_run("lint", pull.head.sha, conclusion="success")
    ci.get_commit(pull.head.sha).create_status("success", context="build")

    head = shop.get_commit(pull.head.sha)
    assert [(run.name, run.app.slug) for run in head.get_check_runs()] == [("lint", "ci")]
    assert {suite.app.slug for suite in head.get_check_suites()} == {"ci", "foureyes"}
    assert head.get_combined_status().state == "success"
    assert [status.context for status in head.get_statuses()] == ["build"]
    assert [(one.user.login, one.state) for one in pull.get_reviews()] == [("reviewer", "APPROVED")]
    assert [one.body for one in pull.get_review_comments()] == ["Nice"]
    assert [(file.filename, file.additions) for file in pull.get_files()] == [("src/a.py", 1)]
    assert [one.number for one in head.get_pulls()] == [pull.number]
    assert shop.compare("main", "feature/x").ahead_by == 1
    assert pull.merge(merge_method="squash", sha=pull.head.sha).merged
    assert pull.is_merged()
    assert shop.get_contents("src/a.py").decoded_content == b"a = 1\n"
    assert [one.path for one in shop.get_contents("")] == ["README.md", "src"]
    shop.get_git_ref("heads/feature/x").delete()
    assert [branch.name for branch in shop.get_branches()] == ["main"]


def test_git_data_and_contents(repo):
    tip = repo.get_git_commit(repo.get_branch("main").commit.sha)
    blob = repo.create_git_blob("AAEC", "base64")
    tree = repo.create_git_tree(
        [InputGitTreeElement("d/bin", "100755", "blob", sha=blob.sha)], tip.tree
    )
    repo.get_git_ref("heads/main").edit(repo.create_git_commit("Add", tree, [tip]).sha)
    readme = repo.get_contents("README.md")
    repo.update_file("README.md", "Edit", "new", readme.sha)

    with pytest.raises(GithubException, match="409"):
        repo.delete_file("README.md", "Stale", readme.sha)
    repo.delete_file("README.md", "Remove", repo.get_contents("README.md").sha)
    listed = repo.get_git_tree("main", recursive=True).tree
    assert [(row.path, row.mode) for row in listed] == [("d", "040000"), ("d/bin", "100755")]
    assert repo.get_git_blob(blob.sha).size == 3
    assert [one.commit.message for one in repo.get_commits()] == ["Remove", "Edit", "Add", "Begin"]


def test_people_and_protection(client, repo):
    repo.get_branch("main").edit_protection(strict=True, checks=["ci"], dismiss_stale_reviews=True)
    acme = client("admin").get_organization("acme")
    team = acme.create_team("Night Shift")
    team.add_membership(client("admin").get_user("developer"))

    assert repo.get_branch("main").get_protection().required_status_checks.contexts == ["ci"]
    assert [user.login for user in acme.get_team_by_slug("night-shift").get_members()] == [
        "developer"
    ]
    assert {one.slug for one in acme.get_teams()} == {"qa", "core", "night-shift"}
    assert "outsider" not in [user.login for user in repo.get_collaborators()]
    assert client("triager").get_user().login == "triager"


def test_as_an_app(github, repo):
    auth = Auth.AppAuth(github.app.id, github.private_key)
    integration = GithubIntegration(auth=auth, base_url=github.url, **UNPACED)
    installation = integration.get_repo_installation("acme", "shop")

    assert integration.get_app().slug == "foureyes"
    assert [one.id for one in integration.get_installations()] == [installation.id]
    shop = integration.get_github_for_installation(installation.id).get_repo("acme/shop")
    assert shop.create_issue("Hello").user.login == "foureyes[bot]"
