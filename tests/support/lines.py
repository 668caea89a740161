"""What the scenarios of the line share."""

from github_app.trial.people.issues import Pull
from policies.rules.marker import says_skip_ci
from tests.support.builds import BUILD, agents
from tests.support.harness import workflow

MERGE = "foureyes:merge"
HOLD = "foureyes:hold"
STACK = "foureyes/stack"
MERGING = r"/pulls/\d+/merge(-async)?$"
NO_CHECKS = {"version": 1, "required_checks": []}
NEEDS_CI = {"version": 1, "required_checks": ["ci"]}
CI = workflow("ci")
TRUNK_CI = workflow("ci", on={"pull_request": {"branches": ["main"]}})
EAGER_CI = workflow("ci", on=["push", "pull_request"])


def obedient(**more):
    """A policy whose Builder runs what follows RUN in its issue and in what it is told later."""
    builder = "mkdir -p src; grep -o 'RUN .*' /task/prompt.md | cut -c5- | sh"
    return agents(builder, **{"required_checks": ["ci"], **more})


def node(repo, command, on=None):
    stacked = f"### Stacked on\n#{on.number}\n" if on else ""
    body = f"RUN {command}\n\n### Blast radius\nsrc/\n{stacked}"
    return repo.open_issue("Do the work", body).label(BUILD)


def chain(repo, length):
    """Each edits the line that the one below added, which conflicts after a plain squash."""
    pulls = []
    with repo.unsettled():
        for level in range(length):
            files = {"shared.txt": f"level {level}\n", f"{level}.txt": "new\n"}
            pulls.append(repo.open_pull(files, on=pulls[-1] if pulls else None))
    return pulls


def pull_between(repo, head, base, by="developer"):
    fields = {"title": f"Merge {head} into {base}", "head": head, "base": base}
    return Pull(repo, repo.api("POST", "/pulls", fields, by)["number"])


def approve(*pulls):
    with pulls[0].repo.unsettled():
        for pull in pulls:
            pull.approve()


def ask(*pulls):
    """Approves each and asks for it to land, in this order."""
    for pull in pulls:
        with pull.repo.unsettled():
            pull.approve()
            pull.label(MERGE)


def why(pull):
    return pull.check(STACK).summary


def said(issue, text):
    return [comment for comment in issue.app_comments if text in comment]


def merge_requests(repo):
    return [r for r in repo.sim.requests if r.method == "PUT" and "/merge" in r.path]


def seen_by_ci(repo, path):
    """Each content that the file had in a tree that CI checked out."""
    from simulator.behaviour.actions import Job

    return {Job("", run, repo.sim.state).read(path) for run in repo.sim.ci.runs} - {None}


def assert_landed_as_tested(repo, *pulls):
    assert repo.merged == list(pulls), [why(p) for p in pulls if not p.merged]
    passed = {run.tree for run in repo.sim.ci.runs if run.pull and run.conclusion == "success"}
    passed |= {run.tree for run in repo.sim.ci.runs if run.event == "merge_group"}
    for pull in pulls:
        assert repo.api("GET", f"/git/commits/{pull.merge_commit}")["tree"]["sha"] in passed
    assert not [message for message in repo.log() if says_skip_ci(message)]
