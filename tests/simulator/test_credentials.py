import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa


@pytest.mark.parametrize(
    ("claim", "seconds", "message"),
    [("exp", 700, "too far"), ("exp", -5, "future time"), ("iat", 30, "past time")],
)
def test_a_jwt_must_be_timely(app, claim, seconds, message):
    reply = app("GET", "/app", token=app.jwt(**{claim: int(time.time()) + seconds}))
    assert (reply.status_code, message in reply.text) == (401, True)


def test_a_jwt_needs_the_right_key_and_opens_only_the_apps_routes(app, r, github):
    stranger = rsa.generate_private_key(65537, 2048)

    assert app("GET", "/api/v3/app", token=app.jwt(iss=github.app.client_id)).status_code == 200
    assert app("GET", "/app", token=app.jwt(stranger)).status_code == 401
    assert app("GET", "~/issues", token=app.jwt()).status_code == 401
    assert app("GET", "/app").status_code == 401
    assert app("GET", "/user").status_code == 403


def test_a_token_is_long_and_expires(app, r, github):
    assert len(app.token) > 500
    assert app("GET", "~").status_code == 200
    github.expire_tokens()
    assert app("GET", "~").status_code == 401


def test_a_token_is_narrowed_by_repository_and_permission(app, make):
    first, _ = make(private=True), make(private=True)
    token = app.mint(repository_ids=[first.id], permissions={"issues": "read"}).json()["token"]

    assert app("GET", "~/issues", token=token).status_code == 200
    assert app("GET", "/repos/acme/repo-2/issues", token=token).status_code == 404
    assert app("GET", "/installation/repositories", token=token).json()["total_count"] == 1
    refused = app("POST", "~/issues", {"title": "x"}, token=token)
    assert (refused.status_code, refused.headers["X-Accepted-GitHub-Permissions"]) == (
        403,
        "issues=write",
    )
    assert app.mint(permissions={"administration": "write"}).status_code == 422
    assert app.mint(repositories=["absent"]).status_code == 422


def test_roles_as_github_reports_them(app, make):
    make(), make(private=True)

    def role(login, repo="repo-1"):
        found = app("GET", f"/repos/acme/{repo}/collaborators/{login}/permission").json()
        return found["permission"], found["role_name"]

    assert role("maintainer") == ("write", "maintain")
    assert role("triager") == ("read", "triage")
    assert role("outsider") == ("read", "read")
    assert role("outsider", "repo-2")[0] == "none"
    listed = app("GET", "~/collaborators?permission=maintain").json()
    assert [one["login"] for one in listed] == ["admin", "maintainer"]


def test_uninstalling_and_suspending(app, r, github, sent):
    github.suspend()
    assert (app("GET", "~").status_code, app.mint().status_code) == (403, 403)
    github.suspend(False)
    github.set_access(r.id, False)
    assert app("POST", "~/issues", {"title": "x"}).status_code == 403
    github.uninstall()
    assert app("GET", "~").status_code == 401
    assert app("GET", "/app/installations", token=app.jwt()).json() == []
    github.install()

    actions = [one["action"] for one in sent("installation")]
    assert actions == ["suspend", "unsuspend", "deleted", "created"]
    assert sent("installation_repositories.removed")[0]["repositories_removed"][0]["id"] == r.id
