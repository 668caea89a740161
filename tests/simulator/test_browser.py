import base64
import hashlib
import json

import httpx
import pytest

MANIFEST = {
    "name": "Foureyes",
    "url": "http://127.0.0.1/",
    "redirect_url": "http://127.0.0.1/back",
    "hook_attributes": {"url": "http://127.0.0.1/webhook", "active": False},
    "default_permissions": {"issues": "write"},
    "default_events": ["issues"],
}


def register(app, **changes):
    form = {"manifest": json.dumps(MANIFEST | changes)}
    return app.http.post("/organizations/acme/settings/apps/new?state=s", data=form)


def test_a_manifest_becomes_an_app_once(app, r):
    back = httpx.URL(register(app).headers["Location"])
    assert (back.path, back.params["state"]) == ("/back", "s")
    path = f"/app-manifests/{back.params['code']}/conversions"
    made = app.http.post(path).json()

    assert app.http.post(path).status_code == 404
    assert (made["owner"]["login"], made["webhook_secret"]) == ("acme", None)
    app.http.post(f"/apps/{made['slug']}/installations/new")
    (installed,) = app(
        "GET", "/app/installations", token=app.jwt(made["pem"], iss=str(made["id"]))
    ).json()
    assert installed["permissions"] == {"metadata": "read", "issues": "write"}


@pytest.mark.parametrize(
    "changes", [{"default_events": ["installation"]}, {"default_events": ["push"]}, {"url": ""}]
)
def test_a_faulty_manifest_is_refused(app, changes):
    assert register(app, **changes).status_code == 422


@pytest.fixture
def sign_in(app, github):
    def sign_in(login, **changes):
        client = {
            "client_id": github.env["FOUREYES_CLIENT_ID"],
            "redirect_uri": f"{github.app_url}/back",
        }
        challenge = base64.urlsafe_b64encode(hashlib.sha256(b"v").digest()).decode().rstrip("=")
        query = client | {"code_challenge": challenge}
        assert f">{login}<" in app.http.get("/login/oauth/authorize", params=query).text
        back = app.http.get("/login/oauth/authorize", params=query | {"login": login})
        form = client | {
            "code": httpx.URL(back.headers["Location"]).params["code"],
            "code_verifier": "v",
        }
        form |= {"client_secret": github.env["FOUREYES_CLIENT_SECRET"]} | changes
        headers = {"Accept": "application/json"}
        return app.http.post("/login/oauth/access_token", data=form, headers=headers).json()

    return sign_in


def test_a_signed_in_person_sees_what_both_they_and_the_app_can(app, make, github, sign_in):
    make(private=True)
    github.set_access(make(private=True).id, False)
    token, stranger = sign_in("triager")["access_token"], sign_in("outsider")["access_token"]

    assert app("GET", "/user", token=token).json()["login"] == "triager"
    (installed,) = app("GET", "/user/installations", token=token).json()["installations"]
    path = f"/user/installations/{installed['id']}/repositories"
    (seen,) = app("GET", path, token=token).json()["repositories"]
    assert (seen["name"], seen["permissions"]["push"]) == ("repo-1", False)
    assert app("GET", "/repos/acme/repo-2", token=token).status_code == 404
    assert app("GET", "/user/installations", token=stranger).json()["total_count"] == 0


def test_a_failed_sign_in(app, github, sign_in):
    for wrong in ("client_secret", "code", "code_verifier", "redirect_uri"):
        assert list(sign_in("admin", **{wrong: "wrong"})) == ["error"]
    query = {"client_id": github.app.client_id, "redirect_uri": "http://elsewhere.test/"}
    assert app.http.get("/login/oauth/authorize", params=query).status_code == 400
