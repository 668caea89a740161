import pytest

from github_app.trial.people import ApiError

LAST_EDITED = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) { ... on Issue { lastEditedAt } } } }"""


def test_a_label_proves_no_authority(r, sent):
    r.open_issue("By triage").label("foureyes:build", by="triager")
    r.open_issue("By form", labels=["foureyes:build"], by="outsider")
    silent = r.api("POST", "/issues", {"title": "By API", "labels": ["x"]}, by="outsider")

    assert [event["sender"]["login"] for event in sent("issues.labeled")] == ["triager", "outsider"]
    assert silent["labels"] == []
    with pytest.raises(ApiError, match="403"):
        r.issues[2].label("x", by="outsider")
    with pytest.raises(ApiError, match="403"):
        r.issues[0].edit(body="Not mine", by="outsider")


def test_only_a_new_body_counts_as_an_edit(app, r, github, sent):
    def last_edited():
        variables = {"owner": "acme", "name": "repo-1", "number": 1}
        reply = app("POST", "/graphql", {"query": LAST_EDITED, "variables": variables}).json()
        return reply["data"]["repository"]["issueOrPullRequest"]["lastEditedAt"]

    issue = r.open_issue("Old", "Before")
    issue.edit(title="New")
    assert last_edited() is None
    assert issue.events[0]["rename"] == {"from": "Old", "to": "New"}
    github.pass_time(60)
    issue.edit(body="After")
    assert last_edited() > issue.data["created_at"]
    assert sent("issues.edited")[1]["changes"] == {"body": {"from": "Before"}}


def test_lists_include_pull_requests_and_obey_since(app, r, github):
    old = r.open_issue("Old")
    old.comment("Old")
    github.pass_time(60)
    pull = r.open_pull({"b.txt": "1"})
    pull.comment("New")
    since = pull.data["created_at"]

    assert ["pull_request" in one for one in app("GET", "~/issues").json()] == [True, False]
    assert [one["number"] for one in app("GET", f"~/issues?since={since}").json()] == [2]
    assert [one["body"] for one in app("GET", f"~/issues/comments?since={since}").json()] == ["New"]


def test_a_body_has_a_limit(app, r):
    assert app("POST", "~/issues", {"title": "x", "body": "é" * 65536}).status_code == 201
    assert app("POST", "~/issues/1/comments", {"body": "x" * 65537}).status_code == 422


def test_sub_issues_take_ids_and_have_one_parent_and_eight_levels(app, r, sent):
    chain = [r.open_issue("Root")]
    for level in range(7):
        chain.append(chain[-1].add_sub_issue(f"Level {level}"))
    spare = r.open_issue("Spare")

    assert app("GET", "~/issues/2/parent").json()["number"] == 1
    assert app("GET", "~/issues/1/parent").status_code == 404
    assert app("POST", "~/issues/1/sub_issues", {"sub_issue_id": spare.number}).status_code == 404
    for parent, child, why in [
        (chain[-1], spare, "8 levels"),
        (spare, chain[1], "one parent"),
        (chain[1], chain[0], "circular"),
    ]:
        with pytest.raises(ApiError, match=why):
            parent.add_sub_issue(child)
    chain[0].remove_sub_issue(chain[1])
    assert chain[0].sub_issues == []
    (event,) = sent("sub_issues.parent_issue_removed")
    assert (event["parent_issue"]["number"], event["sub_issue"]["number"]) == (1, 2)


def test_dependencies(app, r, sent):
    blocked, blocker = r.open_issue("Later"), r.open_issue("First")
    path, id = "~/issues/1/dependencies/blocked_by", blocker.data["id"]

    assert app("POST", path, {"issue_id": id}).status_code == 201
    assert [one["number"] for one in app("GET", "~/issues/2/dependencies/blocking").json()] == [1]
    app("DELETE", f"{path}/{id}")
    assert app("GET", path).json() == []
    assert [event["event"] for event in blocked.events] == [
        "blocked_by_added",
        "blocked_by_removed",
    ]
    assert len(sent("issue_dependencies")) == 4
