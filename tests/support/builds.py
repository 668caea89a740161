"""Issues for scripted agents, and what the App's store says of them."""

from sqlalchemy import select

from ledger import journal
from ledger.work import Run
from tests.support.containers import IMAGE, docker

BUILD = "foureyes:build"
ESCALATED = "foureyes:escalated"
APPROVE = """echo '{"outcome": "approve", "reason": "Fine."}' >/out/result.json"""


def agents(builder, verifier=None, budget=None, **more):
    """A policy with one attempt."""
    return {
        "version": 1,
        "image": IMAGE,
        "builder": {"command": builder},
        "verifier": {"command": verifier} if verifier else "none",
        "required_checks": [],
        "budget": {"attempts": 1, **(budget or {})},
        **more,
    }


def task(repo, radius="src/", more=""):
    return repo.open_issue("Do the work", f"Do it.\n### Blast radius\n{radius}\n{more}")


def runs(stage, issue, **where):
    query = select(Run).filter_by(repo=issue.repo.id, node=issue.number, **where)
    with stage.store.read() as db:
        return list(db.scalars(query.order_by(Run.id)))


def journalled(stage, run):
    with stage.store.read() as db:
        entries = journal.walk(db, journal.Scope(run.repo, run=run.id))
        return [(entry.kind, journal.expand(db, entry)) for entry in entries]


def instance(stage):
    return (stage.directory / "data/instance").read_text().strip()


def containers(stage):
    """The names of those that are running."""
    ours = f"--filter=label=foureyes.instance={instance(stage)}"
    return docker("ps", "--format={{.Names}}", ours).split()


def told(issue):
    return "\n".join(issue.app_comments)
