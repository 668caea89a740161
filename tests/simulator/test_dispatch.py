import httpx
import pytest


def test_lists_are_paged_by_link(app, r):
    for number in range(101):
        app("POST", "~/labels", {"name": f"label-{number}"})

    first = app("GET", "~/labels")
    assert (len(first.json()), first.links["last"]["url"][-6:]) == (30, "page=4")
    largest = app("GET", "~/labels?per_page=500")
    last = app("GET", largest.links["next"]["url"])
    assert (len(largest.json()), len(last.json()), "next" in last.links) == (100, 1, False)


def test_a_304_spares_the_rate_limit(app, r, github):
    github.world.requests_per_hour = 3
    first = app("GET", "~/issues")
    again = app("GET", "~/issues", If_None_Match=first.headers["ETag"])
    assert (again.status_code, again.headers["X-RateLimit-Remaining"]) == (304, "2")
    r.open_issue("News")

    statuses = [
        app("GET", "~/issues", If_None_Match=first.headers["ETag"]).status_code for _ in "123"
    ]
    assert statuses == [200, 200, 403]
    assert app("GET", "/rate_limit").json()["resources"]["core"]["remaining"] == 0


def test_the_newer_api_version_has_no_merge_commit_sha(app, r):
    sha = r.open_pull({"b.txt": "1"}).merge()

    assert app("GET", "~/pulls/1").json()["merge_commit_sha"] == sha
    assert (
        "merge_commit_sha" not in app("GET", "~/pulls/1", X_GitHub_Api_Version="2026-03-10").json()
    )
    assert {e["event"]: e["commit_id"] for e in app("GET", "~/issues/1/events").json()}[
        "merged"
    ] == sha


def test_bad_input_is_refused(app, r):
    headers = {"Authorization": f"token {app.token}"}
    assert (
        app.http.post("/repos/acme/repo-1/issues", content="{", headers=headers).status_code == 400
    )
    for body in ({}, {"title": 1}, {"title": " "}, [], {"title": "x", "labels": 5}):
        assert app("POST", "~/issues", body).status_code == 422
    assert app("POST", "~/git/trees", {"tree": ["x"]}).status_code == 422
    assert app("GET", "~/no-such-route").status_code == 404
    assert app("GET", "~/commits/--all").status_code == 422
    assert r.issues == []


def test_a_renamed_or_transferred_repository_redirects(app, r, github, sent):
    r.configure(name="shop")
    moved = app("GET", "~/issues?state=all")
    assert moved.status_code == 301
    assert moved.headers["Location"] == f"{github.url}/repositories/{r.id}/issues?state=all"
    assert app("POST", "~/issues", {"title": "x"}).status_code == 307
    assert sent("repository.renamed")[0]["changes"]["repository"]["name"]["from"] == "repo-1"

    github.add_organisation("globex")
    installation = github.install("globex")
    r.api("POST", "/transfer", {"new_owner": "globex"})
    (event,) = sent("repository.transferred")
    assert (event["repository"]["full_name"], event["installation"]["id"]) == (
        "globex/shop",
        installation.id,
    )
    assert app("POST", "/repos/globex/shop/issues", {"title": "x"}).status_code == 403
    r.api("DELETE", "")
    assert app("GET", "~").status_code == 404
    assert len(sent("repository.deleted")) == 1


def test_renaming_the_trunk_retargets_pull_requests(r, sent):
    pull = r.open_pull({"b.txt": "1"})
    r.api("POST", "/branches/main/rename", {"new_name": "trunk"})

    assert (r.trunk, pull.base, pull.state) == ("trunk", "trunk", "open")
    assert sent("repository.edited")[0]["changes"] == {"default_branch": {"from": "main"}}


def test_a_fault_strikes_before_or_after_the_write(app, r, make):
    other = make()
    r.sim.fail("POST", "/issues$", 500)
    assert (
        app("POST", f"/repos/{other.full_name}/issues", {"title": "elsewhere"}).status_code == 201
    )
    r.open_issue("by a person")
    assert app("POST", "~/issues", {"title": "lost"}).status_code == 500
    r.sim.fail("POST", "/issues$", after=True)
    assert app("POST", "~/issues", {"title": "made"}).status_code == 502
    r.sim.hang("POST", "/issues$", after=True)
    with pytest.raises(httpx.RemoteProtocolError):
        app("POST", "~/issues", {"title": "unanswered"})

    assert [issue.title for issue in r.issues] == ["by a person", "made", "unanswered"]
    assert [request.status for request in r.sim.requests] == [500, 502, 0]
    listed = app.http.get("/_sim/requests").json()
    assert listed[-2] == {"method": "POST", "path": "/repos/acme/repo-1/issues", "status": 502}


def test_rate_limit_faults(app, r):
    r.sim.rate_limit(seconds=7, secondary=True)
    r.sim.rate_limit()
    secondary, primary, normal = (app("GET", "~") for _ in "123")

    assert (secondary.status_code, secondary.headers["Retry-After"]) == (403, "7")
    assert (primary.status_code, primary.headers["X-RateLimit-Remaining"]) == (403, "0")
    assert normal.status_code == 200


def test_chaos_repeats_with_its_seed_and_loses_no_write(app, r):
    def play():
        r.sim.chaos(seed=4, share_of_502s=0.4)
        statuses = [app("POST", "~/issues", {"title": "x"}).status_code for _ in range(10)]
        r.sim.calm()
        r.sim.webhooks("drop")
        return statuses

    first = play()
    assert (play(), set(first), len(r.issues)) == (first, {201, 502}, 20)
