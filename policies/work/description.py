"""What goes into the description of a node's pull request."""

import re
from collections.abc import Sequence

from policies.issues.briefs import Task
from policies.messages import description as words
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.outputs import DESCRIPTION, digest
from policies.model.records import RunRecord
from policies.model.snapshot import Snapshot
from policies.paths.diffs import FileChange
from policies.paths.rules import touched_rules
from policies.runs.red_green import changed_tests
from policies.runs.requests import RunResult
from policies.runs.verdicts import edited_tests, read_summary, read_verdict
from policies.stacks.authorship import is_builders_alone
from policies.stacks.stack import Stack
from policies.stacks.workflows import decoded
from policies.text.template import TEMPLATES, brought_up_to_date, in_template
from policies.work.documenting import DOCUMENT, documented
from policies.work.summary import cost_and_history
from policies.work.trials import TRY, latest, tried_tests

_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.py|Pipfile|.*requirements.*\.txt|package\.json|go\.(?:mod|sum)|Gemfile"
    r"|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|composer\.json|.*\.csproj|.*[.-]lock(?:\.\w+)?"
)


def description(s: Snapshot, git: Graph, stack: Stack, node: Node) -> str:
    """Only the App's own parts are ever rewritten."""
    parts, pull = _parts(s, git, stack, node), s.pull
    if pull and pull.body.strip():
        # One from before there were parts is replaced whole, unless someone has edited it.
        is_untouched = s.written.get(DESCRIPTION) == digest(pull.body)
        if "<!-- foureyes:" in pull.body or not is_untouched:
            return brought_up_to_date(pull.body, parts)
    return in_template(_template(git, s.trunk_tip), parts)


def has_a_persons_work(s: Snapshot, git: Graph) -> bool:
    base, head = s.change.base, s.change.head
    return bool(base and head and not is_builders_alone(s.heads, git, base, head))


def _parts(s: Snapshot, git: Graph, stack: Stack, node: Node) -> dict[str, str]:
    brief, built = node.brief, s.heads.latest("built")
    changes = git.changes(built.base, built.commit) if built else ()
    runs = {
        task.issue.number: _accepted_runs(s, node, task) for task in (brief.whole, *brief.tasks)
    }
    tasks = [brief.whole] * bool(brief.sub_tasks and runs[s.change.number]) + list(brief.tasks)
    issues = [_issue(s, node, task, runs[task.issue.number], changes) for task in tasks]
    base, head, is_outdated = s.change.base, s.change.head, has_a_persons_work(s, git)
    if is_outdated and base and head:
        changes = git.changes(base, head)
    paths = [change.path for change in changes]
    risks = words.Risks(
        edited_tests=edited_tests(changes),
        protected=sorted({p for rule in touched_rules(node.policy, changes) for p in rule.paths}),
        dependencies=[
            path
            for path in paths
            if path in node.locked_paths or _MANIFEST.fullmatch(path.rpartition("/")[2])
        ],
        has_a_persons_work=is_outdated,
        documentation=_documentation(git, node, latest(s.runs, DOCUMENT), changes),
    )
    made = (latest(own, "build") for own in runs.values())
    return {
        "task": words.task_part(list(runs), issues),
        "evidence": words.evidence_part(
            issues,
            risks,
            built.commit if built else None,
            was_inspected=any(latest(own, "inspect") for own in runs.values()),
        ),
        "approval": words.approval_part(
            stacked_on=stack.parent.shown_as if stack.parent else None,
            holds_ci=node.policy.ci == "on-approval",
            radius=node.radius(brief.whole).patterns,
            dropped=[path for result in made if result for path in result.dropped],
            history=cost_and_history(s, node),
            link=s.repo.link(s.change.number),
        ),
    }


def _accepted_runs(s: Snapshot, node: Node, task: Task) -> list[RunRecord]:
    """Those of the issue's last accepted attempt. For a team's node, also those on the whole."""
    number = task.issue.number
    accepted = [one for one in node.attempts_of(number) if one.state == "accepted"][-1:]
    used = {run for one in accepted for run in (one.test_run, one.verifier_run)}
    is_team = bool(node.brief.sub_tasks) and task is node.brief.whole
    numbers = {*(one.number for one in accepted), *([None] if is_team and task.criteria else [])}
    return [r for r in s.runs if r.id in used or (r.issue == number and r.attempt in numbers)]


def _issue(
    s: Snapshot, node: Node, task: Task, runs: Sequence[RunRecord], changes: Sequence[FileChange]
) -> words.IssueResult:
    tested, tried = latest(runs, "unit"), [run for run in runs if run.purpose == TRY][-1:]
    said = {"Verifier": latest(runs, "verify"), "Tester": latest(runs, TRY)}
    verdicts = {agent: read_verdict(result) for agent, result in said.items() if result}
    # A Builder that only mends something may not say again what the whole does.
    accepted = {
        one.number for one in node.attempts_of(task.issue.number) if one.state == "accepted"
    }
    own = (r for r in s.runs[::-1] if r.issue == task.issue.number and r.attempt in accepted)
    summaries = (read_summary(run.result) for run in own if run.result and run.role == "builder")
    has_tests = bool(changed_tests(changes)) and not node.brief.sub_tasks
    return words.IssueResult(
        number=task.issue.number,
        title=task.issue.title,
        text=task.text,
        summary=next(filter(None, summaries), ""),
        tests=[ran.command for ran in tested.commands] if tested else [],
        own_tests=tried_tests(runs) or ("unknown" if has_tests else "none"),
        criteria=task.criteria,
        verdicts={agent: one for agent, one in verdicts.items() if one.outcome == "approve"},
        screenshots=next(
            (s.repo.link("runs", run.id) for run in tried if run.result and run.result.screenshots),
            None,
        ),
    )


def _documentation(
    git: Graph, node: Node, result: RunResult | None, changes: Sequence[FileChange]
) -> Sequence[str] | str:
    if result is None:
        return ()
    if (outcome := documented(git, node, result)) != "changed" or not result.commit:
        return outcome
    written = git.changes(git.commit(result.commit).parents[0], result.commit)
    now = {(change.path, change.new_blob) for change in changes}
    return [one.path for one in written if (one.path, one.new_blob) in now] or "dropped"


def _template(git: Graph, trunk: str) -> str:
    found = [entry for entry in git.entries(trunk) if TEMPLATES.fullmatch(entry.path)]
    # GitHub looks in .github, then in the root, and then in docs.
    found.sort(key=lambda entry: (not entry.path.startswith("."), "/" in entry.path))
    return decoded(git.read(trunk, found[0].path) or b"") if found else ""
