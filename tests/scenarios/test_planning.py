"""Probe, record, then patch. The agents are scripts that do what their prompt spells out."""

import json

import pytest
from sqlalchemy import select

from ledger import journal
from ledger.plans import PlanVersion
from ledger.work import Run
from policies.evidence.statement import AUDIT_BRANCH
from policies.issues.plan import read_plan
from tests.support.containers import IMAGE, staging
from tests.support.plans import piece, record

BUILDER = """
grep -q '^## What to put right' /task/prompt.md && words='BUILD|MEND' || words=BUILD
sed -nE "s/^($words) //p" /task/prompt.md | sh
"""
VERIFIER = """
case $(head -n 1 /task/prompt.md) in
*planning) sh plan.sh ;;
*failure) echo '{"outcome": "traced", "reason": "The fault is in src/b."}' ;;
*) echo '{"outcome": "approve", "reason": "Fine.", "context": "Files hold one word."}' ;;
esac >/out/result.json
"""
PLANNER = "if grep -q 'Second thoughts' /task/prompt.md; then cat 2.json; else cat 1.json; fi"
EXISTS = 'for path; do test -e "$path" || exit 1; done'
FETCH = """
from urllib.request import urlopen
print(urlopen("http://staging:8000/", timeout=5).read().decode().strip())
"""
VAGUE = "Renames get lost somehow.\n\nBUILD echo done >src/rename"


def plan(**changes):
    oracle = {"command": "sh exists.sh src/rename", "exit_code_today": 1}
    return record(**{"write_targets": ["src/"], "oracle": oracle} | changes)


def part(title, path, **more):
    return piece(title, path, task=f"BUILD echo good >{path}") | more


@pytest.fixture
def project(repo):
    def make(first=None, second=None, planner=PLANNER, stage=None, files=None, name=None, **keys):
        policy = {
            "image": IMAGE,
            "builder": {"command": BUILDER},
            "verifier": {"command": VERIFIER},
            "tests": {"unit": "sh exists.sh src/scan.py"},
            "required_checks": [],
            "budget": {"attempts": 1},
        }
        tree = {
            "src/scan.py": "",
            "exists.sh": EXISTS,
            "plan.sh": planner,
            "1.json": json.dumps(first or plan()),
            "2.json": json.dumps(second or plan()),
        }
        return repo(files=tree | (files or {}), policy=policy | keys, stage=stage, name=name)

    return make


def rows(stage, table, repo, **where):
    with stage.store.read() as db:
        return list(db.scalars(select(table).filter_by(repo=repo.id, **where)))


def prompts(stage, repo, purpose):
    found = sorted(rows(stage, Run, repo, purpose=purpose), key=lambda run: run.id)
    return [run.request["files"]["prompt.md"] for run in found]


def said(issue, text):
    return [comment for comment in issue.app_comments if text in comment]


def test_a_vague_issue_is_planned_modified_approved_and_built(project, stage):
    r = project(second=plan(write_targets=["src/rename"], abort_rules=["Stop at a schema."]))
    issue = r.open_issue("Renames", VAGUE).label("foureyes:build")
    (first,) = said(issue, "**Plan version 1 is ready.")
    assert "where it exits 1. It must exit 0 before" in first

    issue.comment("/foureyes approve", by="outsider")
    issue.comment("/foureyes modify Second thoughts: one file only.")
    (second,) = said(issue, "**Plan version 2 is ready.")
    assert "- Write target: src/\n+ Write target: src/rename\n" in second
    issue.comment("/foureyes approve 1")
    assert said(issue, "Only the latest version can be approved, and that is version 2.")
    assert first in issue.app_comments
    assert prompts(stage, r, "build") == []

    issue.comment("/foureyes approve v2", by="reviewer")
    (built,) = prompts(stage, r, "build")
    (verified,) = prompts(stage, r, "verify")
    assert "Stop at a schema." in built and "Stop at a schema." in verified
    assert "Second thoughts" not in built
    with stage.store.read() as db:
        (entry,) = journal.entries(db, journal.Scope(r.id), kinds=["plan_approved"])
    assert (entry.actor, entry.data["version"]) == ("reviewer", 2)

    issue.pull.approve(by="reviewer")
    assert r.merged == []
    issue.pull.approve(by="reviewer2")
    assert r.files()["src/rename"] == "done\n"


@pytest.mark.parametrize(
    ("build", "why"),
    [("touch src/other", "exists.sh src/rename"), ("touch src/rename stray", "stray")],
    ids=["the oracle", "the write targets"],
)
def test_an_approved_plan_binds_the_builder(project, build, why):
    r = project()
    issue = r.open_issue("Renames", f"BUILD {build}").label("foureyes:plan")
    issue.comment("/foureyes approve")
    assert issue.pull is None
    assert "foureyes:escalated" in issue.labels
    assert [c for c in said(issue, why) if "**Plan version" not in c]


def test_the_oracle_judges_the_merged_work_of_sub_issues(project):
    r = project(plan(sub_issues=[part("A", "src/a"), part("B", "src/b")]))
    issue = r.open_issue("Renames", "Vague.").label("foureyes:plan")
    issue.comment("/foureyes approve")
    assert issue.pull is None
    assert "foureyes:escalated" in issue.labels


def test_an_approval_given_before_the_plan_approves_nothing(project, stage):
    r = project(planner="sleep 1; cat 1.json")
    issue = r.open_issue("Renames", VAGUE)
    with r.unsettled():
        issue.label("foureyes:plan")
        issue.comment("/foureyes approve 1")
    issue.comment("/foureyes status")
    assert len(said(issue, "It was given before the plan was shown.")) == 1
    assert len(said(issue, "**Plan version 1 is ready.")) == 1
    assert prompts(stage, r, "build") == []


def test_an_approval_given_while_the_plan_is_being_posted_approves_nothing(project, stage):
    r = project()
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    with r.unsettled():
        r.sim.before("POST", "/comments$", lambda: issue.comment("/foureyes approve"))
        issue.comment("/foureyes modify Second thoughts.")
    assert said(issue, "It was given before the plan was shown.")
    assert prompts(stage, r, "build") == []


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"unknowns": [{"question": "Which disk?", "abort": True}]}, "settled first: Which disk?"),
        ({"evidence": []}, "There is no evidence"),
        ({"oracle": {"command": "It all works", "exit_code_today": 1}}, "does not start with"),
        ({"oracle": {"command": "sh exists.sh a; true", "exit_code_today": 0}}, "not one plain"),
        ({"oracle": {"command": "sh exists.sh src", "exit_code_today": 1}}, "exits 0 on a clean"),
    ],
    ids=["unknown", "no evidence", "prose", "chained", "another exit code"],
)
def test_a_fault_keeps_the_patch_window_shut(project, stage, changes, fault):
    r = project(plan(**changes))
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    (comment,) = said(issue, "**Plan version 1 cannot be approved")
    assert fault in comment
    assert "foureyes:blocked" in issue.labels
    issue.comment("/foureyes approve")
    assert said(issue, "Version 1 has faults")
    assert prompts(stage, r, "build") == []


def test_a_malformed_plan_goes_back_to_the_planner(project):
    planner = "grep -q '`oracle`: Field required' /task/prompt.md && cat 1.json || echo {}"
    r = project(planner=planner, budget={"attempts": 2})
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    assert said(issue, "**Plan version 1 is ready.")


def test_a_planner_that_gives_up_is_heard_and_can_be_tried_again(project):
    r = project({"outcome": "blocked", "reason": "Which renames?"})
    issue = r.open_issue("Renames", VAGUE).label("foureyes:build")
    (notice,) = said(issue, "The planner stopped: Which renames?")
    assert "### Blast radius" in notice
    assert "foureyes:blocked" in issue.labels
    r.commit({"1.json": json.dumps(plan())})
    issue.comment("/foureyes retry")
    assert said(issue, "**Plan version 1 is ready.")
    assert "foureyes:blocked" not in issue.labels


def test_the_planner_writes_nothing_and_sees_no_hidden_test_but_the_oracle_does(project):
    oracle = {"command": "sh exists.sh secret/test", "exit_code_today": 0}
    planner = "! touch src/x && ! test -e secret/test && cat 1.json"
    r = project(plan(oracle=oracle), planner=planner, files={"secret/test": ""}, hidden=["secret/"])
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    (comment,) = said(issue, "**Plan version 1 is ready.")
    assert "It passes already" in comment


def test_labelling_again_keeps_the_plan_until_the_issue_is_edited(project, stage):
    r = project(plan="required")
    issue = r.open_issue("Renames", f"{VAGUE}\n### Blast radius\nsrc/").label("foureyes:build")
    assert prompts(stage, r, "build") == []
    issue.comment("/foureyes approve")
    issue.unlabel("foureyes:build").label("foureyes:build")
    assert (len(prompts(stage, r, "plan")), len(prompts(stage, r, "build"))) == (1, 2)

    issue.edit(body=f"{VAGUE}\nAnd more.\n### Blast radius\nsrc/")
    issue.unlabel("foureyes:build").label("foureyes:build")
    assert said(issue, "**Plan version 2 is ready.")
    assert len(prompts(stage, r, "build")) == 2


def test_a_parent_waits_for_its_prerequisite_which_needs_no_plan(project, stage):
    r = project(plan(prerequisites=[part("Library", "library")]), plan="required")
    issue = r.open_issue("Renames", VAGUE).label("foureyes:build")
    issue.comment("/foureyes approve")
    _, library = r.issues
    assert issue.pull is None
    assert len(prompts(stage, r, "plan")) == 1
    library.pull.approve()
    assert {"library", "src/rename"} <= set(r.files(issue.pull.branch))


def test_lost_answers_open_no_issue_and_post_no_plan_twice(project):
    r = project(plan(sub_issues=[part("Rename", "src/rename")], children=[part("Docs", "docs")]))
    r.sim.fail("POST", "/comments$", after=True, times=2)
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    assert len(said(issue, "**Plan version 1 is ready.")) == 1
    r.sim.fail("POST", "/issues$", after=True, times=2)
    r.sim.fail("POST", "/sub_issues$", after=True)
    issue.comment("/foureyes approve")
    _, sub_issue, child = r.issues
    assert issue.sub_issues == [sub_issue]
    assert child.pull.base == issue.pull.branch


def test_a_kill_while_the_split_is_opened_opens_nothing_twice(project, stage):
    r = project(plan(children=[part("Docs", "docs"), part("News", "news")]))
    issue = r.open_issue("Renames", VAGUE).label("foureyes:plan")
    r.sim.after("POST", "/issues$", stage.kill)
    issue.comment("/foureyes approve")
    assert len(r.issues) == 2
    stage.start()
    r.settle()
    assert [(one.title, bool(one.pull)) for one in r.issues[1:]] == [("Docs", True), ("News", True)]


def test_an_issue_that_cannot_be_read_gets_exactly_one_comment(project):
    r = project()
    issue = r.open_issue("Renames", "### Blast radius\nsrc/")
    issue.add_sub_issue("Elsewhere", "### Blast radius\nlib/")
    issue.label("foureyes:build")
    r.commit({"README": "The trunk moves."})
    (comment,) = issue.app_comments
    assert "`lib/` is outside the blast radius of" in comment


def test_a_path_that_matches_no_file_is_pointed_out(project):
    r = project()
    issue = r.open_issue("Renames", f"{VAGUE}\n### Blast radius\nsrc/\ntsets/")
    (comment,) = said(issue.label("foureyes:build"), "No file on the default branch matches 1 path")
    assert "`tsets/`" in comment


@pytest.fixture
def granted(new_stage):
    """A stage whose operator lets acme/app reach a service, in tests and in planning."""
    with staging("customer 4711") as network:
        grant = {
            "networks": {"staging": network},
            "secrets": {"READ_KEY": "key-that-only-reads"},
            "plan_network": "staging",
            "plan_secrets": ["READ_KEY"],
        }
        yield new_stage(env={"FOUREYES_GRANTS": json.dumps({"acme/app": grant})})


def test_a_team_is_planned_and_only_the_builder_at_fault_runs_again(project, granted):
    fetch = "python3 fetch.py"
    team = plan(
        problem="Probed with KEY.",
        evidence=[{"command": "GET /", "observation": "SEEN"}],
        contract="Each file holds one word.",
        sub_issues=[
            part("Rename", "src/rename", task="BUILD sleep 2; echo good >src/rename"),
            part("B", "src/b", task="BUILD sleep 2; echo bad >src/b\nMEND echo good >src/b"),
            part("C", "src/c", task=f"BUILD {fetch} >/dev/null || echo unreachable >src/c"),
        ],
        children=[part("Docs", "docs"), part("Changelog", "changelog", stacked_on="Docs")],
    )
    r = project(
        team,
        team | {"abort_rules": ["Stop at a schema."]},
        planner=f'{{ {PLANNER}; }} | sed "s/SEEN/$({fetch})/; s/KEY/$READ_KEY/"',
        files={"fetch.py": FETCH},
        tests={
            "unit": "sh exists.sh src/scan.py",
            "integration": {"command": f"{fetch} >/tmp/a && grep good src/b", "network": "staging"},
        },
        budget={"attempts": 2},
        stage=granted,
        name="app",
    )
    root = r.open_issue("Renames", "Renames get lost somehow.").label("foureyes:build")
    root.comment("/foureyes modify Second thoughts: mind the schema.")
    (version,) = rows(granted, PlanVersion, r, version=2)
    assert version.private_evidence[0]["observation"] == "customer 4711"
    whole = read_plan(version.record | {"evidence": version.private_evidence})
    assert whole.evidence_hash in said(root, "**Plan version 2 is ready.")[0]

    root.comment("/foureyes approve 2")
    _, rename, b, c, docs, changelog = r.issues
    assert root.sub_issues == [rename, b, c]
    first, second = (rows(granted, Run, r, purpose="build", issue=i.number)[0] for i in (rename, b))
    assert max(first.started_at, second.started_at) < min(first.ended_at, second.ended_at)
    (child,) = rows(granted, Run, r, purpose="build", issue=docs.number)
    assert "Each file holds one word." in child.request["files"]["prompt.md"]

    root.pull.comment("/foureyes ci")
    builds = [run.issue for run in rows(granted, Run, r, purpose="build")]
    assert [builds.count(issue.number) for issue in (rename, b, c)] == [1, 2, 1]

    for node in (changelog, docs, root):
        node.pull.approve()
    assert r.merged == [root.pull, docs.pull, changelog.pull]
    assert (r.files()["src/b"], r.files()["src/c"]) == ("good\n", "unreachable\n")
    assert {issue.state for issue in r.issues} == {"closed"}

    published = [text for one in r.issues + r.pulls for text in (one.body, *one.app_comments)]
    published += r.files(AUDIT_BRANCH).values()
    for text in published + prompts(granted, r, "build"):
        assert "customer 4711" not in text and "key-that-only-reads" not in text
