"""What the scenarios of the line share."""

from github_app.ruleset import ruleset
from github_app.trial.people.issues import Pull
from github_app.trial.people.rules import Rules
from policies.config import POLICY_PATH, load_policy
from policies.evidence.signing import read_statement
from policies.evidence.statement import AUDIT_BRANCH
from policies.rules.marker import says_skip_ci
from simulator.behaviour.actions import Job
from tests.support.builds import BUILD, agents
from tests.support.harness import workflow

MERGE = "foureyes:merge"
HOLD = "foureyes:hold"
STACK = "foureyes/stack"
READY = "foureyes/ready"
URGENT = "foureyes:urgent"
CANDIDATES = "foureyes/line/"
MERGING = r"/pulls/\d+/merge(-async)?$"
NO_CHECKS = {"version": 1, "required_checks": []}
NEEDS_CI = {"version": 1, "required_checks": ["ci"]}
ONE_AT_A_TIME = NEEDS_CI | {"line": {"parallel": 1}}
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
    return pull.check(READY).summary


def said(issue, text):
    return [comment for comment in issue.app_comments if text in comment]


def merge_requests(repo):
    return [r for r in repo.sim.requests if r.method == "PUT" and "/merge" in r.path]


def seen_by_ci(repo, path):
    """Each content that the file had in a tree that CI checked out."""
    return {Job("", run, repo.sim.state).read(path) for run in repo.sim.ci.runs} - {None}


def assert_landed_as_tested(repo, *pulls):
    assert repo.merged == list(pulls), [why(p) for p in pulls if not p.merged]
    passed = {run.tree for run in repo.sim.ci.runs if run.pull and run.conclusion == "success"}
    passed |= {run.tree for run in repo.sim.ci.runs if run.event == "merge_group"}
    for pull in pulls:
        assert repo.api("GET", f"/git/commits/{pull.merge_commit}")["tree"]["sha"] in passed
    assert not [message for message in repo.log() if says_skip_ci(message)]


def green(repo, *files, **more):
    """Unrelated pull requests that have passed CI on the present trunk."""
    with repo.unsettled():
        return [
            repo.open_pull({one: "1"} if isinstance(one, str) else one, **more) for one in files
        ]


def candidates(repo, state="all"):
    """Their pull requests, as the simulator has them."""
    return [pull for pull in repo.sim.state.pulls(state) if pull.head_ref.startswith(CANDIDATES)]


def candidate_runs(repo):
    return [run for run in repo.sim.ci.runs if run.branch.startswith(CANDIDATES)]


def files_in(repo, run, among="abcdefghij"):
    """Which of these one-letter files the tree that it tested has."""
    return "".join(name for name in among if Job("", run, repo.sim.state).read(name))


def finish(repo, *trees):
    """Ends the held runs that tested these files, or all that are held. Gives what they tested."""
    ended = repo.sim.ci.finish(lambda run: not trees or files_in(repo, run) in trees)
    repo.settle()
    return [files_in(repo, run) for run in ended]


def assert_nothing_is_left(repo):
    assert candidates(repo, "open") == []
    assert not [name for name in repo.sim.state.branches if name.startswith(CANDIDATES)]


def evidence(repo, pull):
    statement = repo.files(AUDIT_BRANCH)[f"pulls/{pull.number}/statement.json"]
    return read_statement(statement.encode(), None)


def import_ruleset(repo):
    """As an admin does with what `foureyes rules` prints. Admins may still move the trunk."""
    policy = load_policy(repo.files()[POLICY_PATH].encode())
    admins = {"bypass_actors": Rules().ruleset()["bypass_actors"]}
    repo.api("POST", "/rulesets", ruleset(policy, repo.client.github.app.id) | admins)


def other_issues(r):
    """All but those that announce the test's own pushes to a target."""
    return [issue for issue in r.issues if "was pushed straight to" not in issue.title]
