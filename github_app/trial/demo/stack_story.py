"""Three stacked issues become three pull requests, which land root first."""

from github_app.trial.demo.narrator import Narrator
from github_app.trial.demo.project import create_project, issue_body
from github_app.trial.people import Pull, Repo
from github_app.trial.stage import Stage
from policies.rules.marker import says_skip_ci

SCAN = {
    "watcher/scan.py": "def scan(names):\n    return sorted(names)\n",
    "tests/test_scan.py": (
        "from watcher.scan import scan\n\n\n"
        "def test_sorts():\n    assert scan(['b', 'a']) == ['a', 'b']\n"
    ),
}
SKIP = {
    "watcher/scan.py": (
        "def scan(names):\n    return sorted(n for n in names if not n.endswith('.part'))\n"
    ),
    "tests/test_partial.py": (
        "from watcher.scan import scan\n\n\n"
        "def test_skips():\n    assert scan(['a.part', 'b']) == ['b']\n"
    ),
    "docs/decisions/002-partial.md": "A file that ends in .part is still being written.\n",
}
REPORT = {
    "watcher/report.py": (
        "from watcher.scan import scan\n\n\n"
        "def report(names):\n    return f'{len(scan(names))} arrived'\n"
    ),
    "tests/test_report.py": (
        "from watcher.report import report\n\n\n"
        "def test_counts():\n    assert report(['a', 'b.part']) == '1 arrived'\n"
    ),
}
STRAY = {"billing/rates.py": "PER_FILE = 0\n"}
TITLES = ("Scan the inbox", "Skip partial files", "Report arrivals")
BUILDS = dict(zip(TITLES, ([SCAN | STRAY, SCAN], [SKIP], [REPORT]), strict=True))


def tell(stage: Stage, narrator: Narrator) -> Repo:
    stage.github.add_user("teammate")
    repo = narrator.repo = create_project(stage.people, {"builds": BUILDS, "seconds": 0})
    before = repo.files()

    with narrator.scene("A developer labels three issues, each stacked on the one before."):
        scan = repo.open_issue(TITLES[0], issue_body("List what arrived.", "watcher/", "tests/"))
        radius = ("watcher/", "tests/", "docs/decisions/")
        skip = repo.open_issue(TITLES[1], issue_body("Say why.", *radius, stacked_on=scan.number))
        report = repo.open_issue(
            TITLES[2], issue_body("Count.", *radius[:2], stacked_on=skip.number)
        )
        for issue in (scan, skip, report):
            issue.label("foureyes:build")
    pulls: list[Pull] = [issue.pull for issue in (scan, skip, report) if issue.pull]
    narrator.expect(len(pulls) == 3, "Three pull requests are open.")
    narrator.expect(not repo.sim.ci.runs, "CI, which holds secrets, has run none of it yet.")
    if narrator.faults:
        return repo
    root, middle, leaf = pulls

    with narrator.scene(
        f"A teammate approves the leaf, #{leaf.number}, and then #{middle.number}."
    ):
        leaf.approve("teammate")
        middle.approve("teammate")
    narrator.expect(not repo.merged, f"Nothing lands before the root, #{root.number}.")

    with narrator.scene(f"The teammate approves the root, #{root.number}."):
        root.approve("teammate")
    guard = middle.check("foureyes/protected-paths")
    narrator.expect(
        repo.merged == [root] and guard.conclusion == "action_required",
        f'#{middle.number} waits for acme/qa: "{guard.title}".',
    )

    with narrator.scene(f"A reviewer from acme/qa approves #{middle.number}."):
        middle.approve("reviewer")
    narrator.expect(repo.merged == pulls, "The stack landed root first.")
    narrator.expect(
        repo.files() == before | SCAN | SKIP | REPORT,
        "The trunk holds exactly the approved work, and billing/rates.py is untouched.",
    )
    narrator.expect(not any(map(says_skip_ci, repo.log())), "No commit on the trunk skips CI.")
    return repo
