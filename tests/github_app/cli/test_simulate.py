import json
import subprocess
import sys

import httpx

from tests.support.stores import until

SIMULATE = [sys.executable, "-m", "github_app", "simulate", "--dir"]


def test_the_world_file_is_all_that_a_client_needs(tmp_path):
    file = tmp_path / "new" / "world.json"
    with subprocess.Popen([*SIMULATE, file.parent], stdout=subprocess.DEVNULL) as process:
        try:
            until(file.exists)
            world = json.loads(file.read_text())
            headers = {"Authorization": f"Bearer {world['tokens']['admin']}"}
            with httpx.Client(base_url=world["api_url"], headers=headers, trust_env=False) as api:
                made = api.post("/orgs/acme/repos", json={"name": "shop"})
                team = api.get("/orgs/acme/teams/qa/members").json()
                requests = api.get("/_sim/requests").json()
                added = api.post("/_sim/users", json={"login": "second"}).json()
                api.headers["Authorization"] = f"Bearer {added['token']}"
                may = api.get("/repos/acme/shop").json()["permissions"]
        finally:
            process.terminate()

    assert process.returncode == 0
    assert set(world["tokens"]) == {"admin", "developer", "reviewer", "triager", "outsider", "ci"}
    assert world["webhook_url"] == f"{world['app_url']}/webhook"
    assert world["env"]["FOUREYES_WEBHOOK_SECRET"] == world["webhook_secret"]
    assert world["env"]["FOUREYES_DATA_DIR"].startswith(str(file.parent))
    assert (made.status_code, [one["login"] for one in team], requests) == (201, ["reviewer"], [])
    assert (may["push"], may["admin"]) == (True, False)
    assert file.stat().st_mode & 0o077 == 0


def test_a_used_directory_is_refused_and_left_alone(tmp_path):
    (tmp_path / "world.json").write_text("earlier")
    done = subprocess.run([*SIMULATE, tmp_path], capture_output=True, text=True)

    assert (done.returncode, "new or empty directory" in done.stderr) == (2, True)
    assert (tmp_path / "world.json").read_text() == "earlier"
