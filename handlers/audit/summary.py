"""The page that people read beside each statement."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from policies.evidence.controls import Rules
from policies.evidence.facts import ApprovalFact, CheckFact
from policies.evidence.faults import recorded_faults
from policies.evidence.statement import STATEMENT_FILE, Predicate, RunEvidence
from policies.messages.markdown import block, cell, code, plural

NOT_RECORDED = "not recorded"


def summary(landing: Predicate, documents: Iterable[str]) -> str:
    change = landing.change
    faults = recorded_faults(landing)
    who = cell(landing.merged_by or "someone else") if landing.outcome == "observed" else "Foureyes"
    parts = [
        f"# Pull request {change.pull}: {cell(change.title)}",
        f"Merged by {who} on {landing.landed_at:%Y-%m-%d at %H:%M} UTC. "
        + ("**Not every gate held.**" if faults else "Every gate held."),
        "\n".join(f"- {cell(fault)}" for fault in faults),
        f"A standard change, by {code(change.standard_change)}." if change.standard_change else "",
        _table(None, ["Fact", "Value"], _facts(landing)),
        _table(
            "Approvals",
            ["By", "Name", "Account", "At", "Review", "Of commit", "On base"],
            list(map(_approval, change.approvals)),
        ),
        _table(
            "Protected paths",
            ["Paths", "Approvals needed", "Approved by"],
            [[_names(p.paths), str(p.needed), _names(p.approved_by)] for p in change.protected],
        ),
        _table(
            "Checks",
            ["Name", "State", "Producer", "Commit", "Finished", "Re-runs", "Address"],
            list(map(_check, change.checks)),
        ),
        *_rules(landing.rules),
        _table(
            "Candidates that failed first",
            ["Commit", "Failed"],
            [
                [code(r.commit), _names(r.failed)]
                for r in (change.tested.retries if change.tested else ())
            ],
        ),
        _table(
            "Tests",
            ["Kind", "Command", "Exit code", "Image"],
            [
                [run.purpose, _literal(ran.command), str(ran.exit_code), _literal(run.image)]
                for run in landing.tests
                for ran in run.commands
            ],
        ),
        _table(
            "Verdicts",
            ["Verifier", "Verdict", "Reason"],
            [[_agent(run), run.verdict or "", cell(run.reason)] for run in landing.verdicts],
        ),
        _table(
            "Attempts",
            ["Issue", "Attempt", "Builder", "Result"],
            [
                [str(a.issue), str(a.number), _agent(a.builder), cell(f"{a.state}. {a.why}")]
                for a in landing.attempts
            ],
        ),
        _table(
            "Plans",
            ["Version", "Approved by"],
            [[str(plan.version), cell(plan.approved_by or "nobody")] for plan in landing.plans],
        ),
        *(
            f"## Issue {issue.number}, as it was frozen\n\n"
            + block(f"{issue.title}\n\n{issue.text}")
            for issue in change.issues
        ),
        "## Files",
        "\n".join(f"- [{name}]({name})" for name in [STATEMENT_FILE, *sorted(documents)]),
        "The statement is signed, and covers these files and this page. "
        "Check it with `foureyes audit verify --key FILE`.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _facts(landing: Predicate) -> list[list[str]]:
    change = landing.change
    several = f" ({plural(len(landing.commits), 'commit')})" if len(landing.commits) > 1 else ""
    return [
        *([["Branch", _literal(change.branch)]] if change.branch else []),
        *([[change.port.capitalize(), f"of pull request {change.port_of}"]] if change.port else []),
        ["Type of change", landing.change_type or NOT_RECORDED],
        ["Commit", code(landing.commit) + several],
        ["Tree", code(landing.tree)],
        *([["Tested as", code(change.tested.commit)]] if change.tested else []),
        ["Requested by", _names(change.requested_by)],
        ["Pushed by", NOT_RECORDED if change.pushed_by is None else _names(change.pushed_by)],
        *([["Had a hand in it", _names(change.involved)]] if change.involved else []),
        ["Blast radius", "none declared" if change.radius is None else _names(change.radius)],
        ["Policy", f"as of {code(change.policy_commit)}" if change.policy else "absent or broken"],
        *([["Base policy", f"SHA-256 {code(change.base_policy)}"]] if change.base_policy else []),
        ["Journal", f"entry {landing.journal.seq}, {code(landing.journal.hash)}"],
        ["Repository id", _known(landing.repository_id)],
        ["Version of Foureyes", _known(landing.app_version)],
    ]


def _approval(approval: ApprovalFact) -> list[str]:
    by = cell(approval.login) + " (own work)" * approval.self_approval
    name = "none given" if approval.id and not approval.name else _known(approval.name)
    known = map(_known, (approval.id, approval.at, approval.review))
    return [by, name, *known, code(approval.commit), code(approval.base)]


def _check(check: CheckFact) -> list[str]:
    known = (check.producer, check.commit, check.finished_at, check.reruns, check.url)
    has_ended = check.state in ("passed", "failed")
    return [cell(check.name), cell(check.state), *(_known(one) * has_ended for one in known)]


def _rules(rules: Rules | None) -> list[str]:
    if rules is None:
        return []
    rows = [
        [
            _literal(ruleset.name),
            _names(ruleset.rules),
            _names(ruleset.bypass)
            if ruleset.bypass is not None
            else f"withheld: {code(ruleset.withheld)}"
            if ruleset.withheld
            else "not shown to the App",
        ]
        for ruleset in rules.rulesets
    ]
    table = _table(None, ["Ruleset", "Rules", "May bypass it"], rows)
    doubt = cell(rules.unreadable or "")
    return ["## GitHub's rules", doubt, table if table or doubt else "There were none."]


def _known(value: str | int | datetime | None) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    if value is None:
        return NOT_RECORDED
    return _literal(value) if isinstance(value, str) else str(value)


def _table(title: str | None, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([f"## {title}\n", *lines] if title else lines) if rows else ""


def _literal(text: str) -> str:
    return cell(text) if "|" in text else code(text)


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(_literal, names)) or "none"


def _agent(run: RunEvidence | None) -> str:
    return cell(" ".join(filter(None, [run.agent, run.model])) or "command") if run else ""
