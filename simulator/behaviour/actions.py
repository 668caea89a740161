"""GitHub Actions. Workflows start as they would; a rule that the caller gives decides each job."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from simulator.behaviour import checks, merges, workflows
from simulator.behaviour.background import Background
from simulator.state import trees
from simulator.state.accounts import Account
from simulator.state.checks import CheckRun, Suite, WorkflowRun
from simulator.state.git import EMPTY_TREE, ZERO, FileChange
from simulator.state.repos import Pull, Repo
from simulator.state.world import Event, World
from simulator.views import issues as views

COMMAND_SECONDS = 120
REVIEW_EVENTS = ("pull_request_review", "pull_request_review_comment")


@dataclass
class Job:
    """What a rule sees. It may set `log`, which the Actions API then serves."""

    name: str
    run: WorkflowRun
    repo: Repo
    log: str = ""

    def read(self, path: str) -> str | None:
        entry = trees.find(self.repo.git, self.run.tree, path)
        return self.repo.git.read(entry.sha, "blob").decode() if entry else None

    def succeeds(self, command: str) -> bool:
        """Runs a command on a checkout of the tree, on this machine and in no sandbox."""
        with tempfile.TemporaryDirectory() as scratch:
            os.mkdir(checkout := f"{scratch}/checkout")
            index = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": checkout}
            self.repo.git.run("read-tree", "-u", "--reset", self.run.tree, env=index)
            done = subprocess.run(
                ["sh", "-c", command],
                cwd=checkout,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=COMMAND_SECONDS,
            )
        self.log += done.stdout.decode(errors="replace")
        return done.returncode == 0


@dataclass
class Ci:
    """One repository's runners."""

    world: World
    background: Background
    repo: Repo
    # True, False, the name of a conclusion, or None for a job that never ends.
    rule: Callable[[Job], bool | str | None] = lambda job: True
    runs: list[WorkflowRun] = field(default_factory=list)
    _held: list[tuple[WorkflowRun, Callable[[], None]]] | None = None

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def hold(self) -> None:
        """Runs still start, but stay queued until `release`."""
        with self.world.lock:
            self._held = self._held or []

    def release(self) -> None:
        with self.world.lock:
            self.finish()
            self._held = None

    def finish(self, chosen: Callable[[WorkflowRun], bool] = lambda run: True) -> list[WorkflowRun]:
        """Lets these of the held runs end, and holds the rest and all later ones."""
        with self.world.lock:
            ending = [(run, task) for run, task in self._held or [] if chosen(run)]
            self._held = [held for held in self._held or [] if held not in ending]
            for _, task in ending:
                self.background.submit(task)
        return [run for run, _ in ending]

    def start(self, run: WorkflowRun) -> None:
        app = self.world.apps["github-actions"]
        suite = checks.add_suite(self.world, self.repo, app, run.commit, run.branch)
        suite.workflow = run
        self.runs.append(run)
        self._queue_jobs(suite, run)

    def rerun(self, suite: Suite) -> None:
        """On the tree that it saw the first time, however far the base has moved since."""
        if suite.workflow:
            suite.workflow.attempt += 1
            self._queue_jobs(suite, suite.workflow)

    def _queue_jobs(self, suite: Suite, run: WorkflowRun) -> None:
        run.conclusion, run.waiting = None, len(run.jobs)
        queued = {key: self._queue(suite, run, key) for key in run.jobs if not run.jobs[key].needs}
        task = partial(self._run_jobs, suite, run, queued)
        if self._held is None:
            self.background.submit(task)
        else:
            self._held.append((run, task))

    def _queue(self, suite: Suite, run: WorkflowRun, key: str) -> CheckRun:
        with self.world.lock:
            run.waiting -= 1
            check = checks.add_run(self.world, suite, run.jobs[key].name)
            checks.publish(self.world, self.repo, check, created=True, completed=False)
        return check

    def _run_jobs(self, suite: Suite, run: WorkflowRun, queued: dict[str, CheckRun]) -> None:
        waiting = dict(run.jobs)
        while ready := [k for k, job in waiting.items() if not waiting.keys() & set(job.needs)]:
            for key in ready:
                spec = waiting.pop(key)
                needed = {need in queued and queued[need].conclusion for need in spec.needs}
                if not all(needed):
                    continue
                check = queued[key] = queued.get(key) or self._queue(suite, run, key)
                job = Job(spec.name, run, self.repo)
                runs = (spec.always or needed <= {"success"}) and not (
                    spec.skips_drafts and run.draft
                )
                result = self.rule(job) if runs else "skipped"
                self._finish(run, check, result, job.log)

    def _finish(
        self, run: WorkflowRun, check: CheckRun, result: bool | str | None, log: str
    ) -> None:
        with self.world.lock:
            if result is None:
                check.status = "in_progress"
                return
            named = result if isinstance(result, str) else "success" if result else "failure"
            check.status, check.conclusion, check.log = "completed", named, log
            check.completed_at = self.world.now()
            checks.publish(self.world, self.repo, check, created=False, completed=True)
            run.conclusion = check.suite.conclusion

    def follow(self, event: Event) -> None:
        if event.name in ("push", "create"):
            self._on_push(event)
        elif event.name == "pull_request" or event.name in REVIEW_EVENTS:
            self._on_pull(event, event.subject)
        elif (event.name, event.action) == ("merge_group", "checks_requested"):
            entry = event.subject
            tree = self.repo.git.commit(entry.group_sha).tree
            branch = entry.group_ref.removeprefix("refs/heads/")
            for workflow in workflows.in_tree(self.repo.git, tree):
                if workflow.starts(event.name, event.action, entry.pull.base_ref, list):
                    self._begin(workflow, event, event.name, branch, entry.group_sha, tree)
        elif (event.name, event.action) == ("check_run", "rerequested"):
            self.rerun(event.subject)

    def dispatch(self, file: str, branch: str, by: Account) -> bool:
        """False unless the branch has that workflow, and it can be started by hand."""
        tip = self.repo.tip(branch)
        head = self.repo.git.commit(tip) if tip else None
        event = Event("workflow_dispatch", None, self.repo, by, {}, None)
        for workflow in workflows.in_tree(self.repo.git, head.tree) if head else ():
            is_named = workflow.path.endswith(f"/{file}")
            if head and is_named and workflow.starts(event.name, None, branch, list):
                self._begin(workflow, event, event.name, branch, head.sha, head.tree)
                return True
        return False

    def _on_push(self, event: Event) -> None:
        repo, git, push = self.repo, self.repo.git, event.subject
        if push.branch is None or push.new == ZERO or push.branch.startswith("gh-readonly-queue/"):
            return
        head = git.commit(push.new)
        if event.name == "push" and workflows.SKIP_MARKER.search(head.message):
            return

        def paths() -> list[str]:
            trunk = None if push.branch == repo.default_branch else repo.tip(repo.default_branch)
            since = push.old if push.old != ZERO else trunk and git.merge_base(trunk, head.sha)
            return _paths(git.changes(since or EMPTY_TREE, head.sha))

        for workflow in workflows.in_tree(git, head.tree):
            if workflow.starts(event.name, None, push.branch, paths):
                self._begin(workflow, event, event.name, push.branch, head.sha, head.tree)

    def _on_pull(self, event: Event, pull: Pull) -> None:
        git = self.repo.git
        trunk = self.repo.tip(self.repo.default_branch)
        if pull.state == "closed" or trunk is None:
            return
        head, base = git.commit(pull.head_sha), git.commit(merges.base_tip(pull))

        def start(name: str, found: list[workflows.Workflow], tree: str) -> None:
            for workflow in found:
                if workflow.starts(
                    name, event.action, pull.ruled_by, lambda: _paths(views.changes(pull))
                ):
                    self._begin(workflow, event, name, pull.head_ref, head.sha, tree, pull)

        if event.name == "pull_request":
            # Neither the marker nor a conflict stops this one. It is taken to check out the head.
            start("pull_request_target", workflows.in_tree(git, git.commit(trunk).tree), head.tree)
            if workflows.SKIP_MARKER.search(head.message):
                return
        has_workflows = workflows.in_tree(git, base.tree) or workflows.in_tree(git, head.tree)
        if has_workflows and (merged := git.merge(base.sha, head.sha)):
            start(event.name, workflows.in_tree(git, merged), merged)

    def _begin(
        self,
        workflow: workflows.Workflow,
        event: Event,
        name: str,
        branch: str,
        commit: str,
        tree: str,
        pull: Pull | None = None,
    ) -> None:
        self.start(
            WorkflowRun(
                id=self.world.next_id(),
                name=workflow.name,
                path=workflow.path,
                event=name,
                branch=branch,
                commit=commit,
                tree=tree,
                actor=event.sender,
                jobs=workflow.jobs,
                created_at=self.world.now(),
                pull=pull.number if pull else None,
                draft=bool(pull and pull.draft),
            )
        )


def _paths(changes: list[FileChange]) -> list[str]:
    return [path for change in changes for path in (change.path, change.previous_path) if path]
