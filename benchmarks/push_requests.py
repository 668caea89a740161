"""Counts the API requests that a push to an open pull request costs."""

import tempfile
import time
from pathlib import Path

from github_app.trial.people.rules import Rules
from github_app.trial.stage import Stage
from handlers.branch_rules import KEPT_SECONDS
from handlers.sweep.repo import SAME_SECOND

TARGET = 12
POLICY = {
    "protected": [{"paths": ["docs/"], "approvers": ["@acme/qa"]}],
    "required_checks": ["lint"],
}


def count(stage, pull, case, files, order=1):
    """Each webhook is handled before the next arrives, so that none shares a pass with another."""
    github, sim = stage.github, pull.repo.sim
    heard, before = len(sim.deliveries), len(github.requests)
    sim.webhooks("drop")
    pull.push(files)
    sim.webhooks("deliver")
    for delivery in sim.deliveries[heard:][::order]:
        github.webhooks.redeliver(delivery)
        stage.settle()
    made = list(github.requests)[before:]
    print(f"{case}: {len(made)} requests (target {TARGET})")
    for request in made:
        print(f"    {request.status} {request.method} {request.path}")


def let_the_rules_expire(stage, repo):
    """After a sweep, so that the next is far off: its requests are not the push's."""
    for _ in range(2):
        stage.wake(f"repo:{repo.id}")
        time.sleep(SAME_SECOND.total_seconds())
    time.sleep(KEPT_SECONDS)


def main():
    with tempfile.TemporaryDirectory() as directory, Stage(Path(directory)) as stage:
        repo = stage.people.create_repo(policy=POLICY, rules=Rules(checks=["test"], approvals=1))
        pull = repo.open_pull({"docs/a.md": "1"}, body="### Blast radius\ndocs/\nsrc/")
        pull.approve()
        count(stage, pull, "Rules cached, the approval holds", {})
        let_the_rules_expire(stage, repo)
        count(stage, pull, "Rules not cached, the approval lapses", {"docs/a.md": "2"})
        let_the_rules_expire(stage, repo)
        count(stage, pull, "The same, with the webhooks reversed", {"docs/a.md": "3"}, order=-1)


if __name__ == "__main__":
    main()
