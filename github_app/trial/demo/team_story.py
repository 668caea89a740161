"""A vague issue is planned, built by a team, fails Gate 2 once, and lands in order."""

from typing import Any

from sqlalchemy import select

from github_app.trial.demo.narrator import Narrator
from github_app.trial.demo.project import UNIT, create_project
from github_app.trial.people import Repo
from github_app.trial.stage import Stage
from ledger.work import Run

NETWORK = "staging"
BUILD_SECONDS = 2
MODIFICATION = "Leave billing alone."

_INTEGRATION = """\
from urllib.request import urlopen

from watcher.upload import URL

print("staging says:", urlopen(URL, timeout=5).read().decode())
"""
_ACCEPTANCE = """\
def test_uploads_are_queued():
    from watcher import queue, retry, upload

    assert queue.take(["a"]) == "a" and retry.TIMES == 3 and upload.URL.startswith("http")
"""
UPLOAD = {"watcher/upload.py": 'URL = "http://staging:8000/"\n'}
BUILDS: dict[str, list[dict[str, str]]] = {
    "Queue arrivals": [{"watcher/queue.py": "def take(names):\n    return names[0]\n"}],
    "Upload to the archive": [{"watcher/upload.py": 'URL = "http://staging:8000/v0"\n'}, UPLOAD],
    "Retry failures": [{"watcher/retry.py": "TIMES = 3\n"}],
    "Write the guide": [{"docs/uploads.md": "Arrivals are queued, uploaded and retried.\n"}],
    "Add a command": [{"watcher/cli.py": "from watcher.upload import URL\n\nprint(URL)\n"}],
}


def _part(title: str) -> dict[str, Any]:
    return {"title": title, "task": "See the contract.", "write_targets": list(BUILDS[title][0])}


_PLAN = {
    "problem": "Nothing sends arrivals to the archive.",
    "evidence": [{"path": "watcher/", "command": "ls watcher", "observation": "No upload code."}],
    "unknowns": [],
    "write_targets": ["watcher/"],
    "oracle": {"command": f"{UNIT} acceptance", "exit_code_today": 1},
    "abort_rules": [],
    "contract": "`watcher.upload.URL` is the archive's address.",
    "sub_issues": [_part(title) for title in list(BUILDS)[:3]],
    "children": [_part(title) for title in list(BUILDS)[3:]],
}
SCRIPT = {
    "builds": BUILDS,
    "seconds": BUILD_SECONDS,
    "plans": [
        [MODIFICATION, _PLAN | {"abort_rules": ["Stop if billing must change."]}],
        ["", _PLAN],
    ],
    "trace": {"outcome": "traced", "reason": "Staging has no /v0.", "paths": list(UPLOAD)},
}


def tell(stage: Stage, narrator: Narrator, staging_address: str) -> Repo:
    files = {"integration.py": _INTEGRATION, "acceptance/test_uploads.py": _ACCEPTANCE}
    tests = {"integration": {"command": "python3 integration.py", "network": NETWORK}}
    script = SCRIPT | {"staging": staging_address}
    repo = narrator.repo = create_project(stage.people, script, files, tests)
    before = repo.files()

    with narrator.scene("A developer labels a vague issue. With no blast radius, it is planned."):
        root = repo.open_issue("Files never reach the archive", "Somehow they should.")
        root.label("foureyes:build")
    with narrator.scene(f'The developer answers "/foureyes modify {MODIFICATION}"'):
        root.comment(f"/foureyes modify {MODIFICATION}")
    with narrator.scene("The developer approves version 2: three sub-issues and two children."):
        root.comment("/foureyes approve 2")
    pulls = [issue.pull for issue in repo.issues if issue.pull]
    narrator.expect(len(pulls) == 3, "The root and its two children have pull requests.")
    first = _builds(stage)[:3]
    starts, ends = (
        [r.started_at for r in first if r.started_at],
        [r.ended_at for r in first if r.ended_at],
    )
    narrator.expect(ends and max(starts) < min(ends), "The Builders worked at the same time.")
    narrator.expect(
        first and all("staging is out of reach" in run.result["output"] for run in first),
        "Each Builder tried the staging service, and none could reach it.",
    )
    if narrator.faults:
        return repo

    with narrator.scene("The developer lets CI run the root. Tests run against the real service."):
        pulls[0].comment("/foureyes ci")
    again = [run.issue for run in _builds(stage) if run.attempt == 2]
    narrator.expect(again == [root.sub_issues[1].number], "Only the Builder at fault ran again.")

    with narrator.scene("A reviewer approves the children, and then the root."):
        for pull in (*pulls[1:], pulls[0]):
            pull.approve()
    narrator.expect(
        repo.merged[:1] == pulls[:1] and len(repo.merged) == 3, "All landed, root first."
    )
    work = {name: text for attempts in BUILDS.values() for name, text in attempts[-1].items()}
    narrator.expect(repo.files() == before | work, "The trunk holds exactly the approved work.")
    narrator.expect(
        {issue.state for issue in repo.issues} == {"closed"}, "All six issues are closed."
    )
    return repo


def _builds(stage: Stage) -> list[Run]:
    with stage.store.read() as db:
        return list(db.scalars(select(Run).filter_by(purpose="build").order_by(Run.id)))
