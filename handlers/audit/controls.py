"""Signs each version of the policy, of its base and of GitHub's rules that the App sees."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import func, select

from forge.app import GitHubApp
from handlers.audit.details import if_readable
from handlers.audit.records import keep_record, latest_record
from handlers.audit.rules import RULES, edits_heard, edits_query, read_rules, rules_records
from handlers.base_policy import OUT_OF_REACH, home_of
from handlers.branch_rules import forget_rules
from handlers.repository import Repository
from ledger.audit import KeptRecord
from ledger.base import now
from ledger.base_policies import latest_base
from ledger.work import Act
from policies.config import POLICY_PATH
from policies.evidence.controls import Control
from policies.evidence.records import SignedRecord
from policies.evidence.rule_versions import SeenRuleset, missed_versions, rules_control, version_of
from policies.model.github import Activity
from policies.rules.branches import is_target

POLICY, BASE_POLICY = "policy", "base-policy"
# While a target stands still and no webhook comes, its rules are read this often.
IDLE_READS = timedelta(hours=1)
# A refusal that is over sooner is no change of rules.
LASTING_REFUSAL = timedelta(hours=1)
# One request's worth.
MAX_PUSHES = 100


@dataclass
class _Looks:
    """What spares requests. A new process has none, and reads everything once."""

    trunk: str | None = None
    last_edit: int | None = None
    # By target: its tip when its rules were last read, and the time.
    read: dict[str, tuple[str, datetime]] = field(default_factory=dict)
    # By target: the last edit that was heard of by then.
    weighed: dict[str, int] = field(default_factory=dict)
    refused_since: dict[str, datetime] = field(default_factory=dict)


_looks: dict[tuple[GitHubApp, int], _Looks] = {}


def record_controls(repo: Repository) -> None:
    """Safe to call at any time. What cannot be read now is left for the next call."""
    tip = repo.tip(repo.trunk)
    if tip is None:
        return
    looks, file = _looks.setdefault((repo.services.github, repo.id), _Looks()), repo.policy_at(tip)
    with if_readable(repo, "the policy's history"):
        if looks.trunk != tip:
            _record_policy(repo, tip, looks.trunk)
            looks.trunk = tip
    with if_readable(repo, "the base policy"):
        _record_base(repo)
    # Without a policy the App lands nothing, and must not start an audit branch.
    targets = [b for b in repo.branches if file.exists and is_target(b, repo.trunk, file.policy)]
    _heed_webhooks(repo, looks)
    for branch in targets:
        with if_readable(repo, "GitHub's rules"):
            _record_rules(repo, branch, looks)
    # A broken policy does not say which the targets are.
    if file.policy or not file.exists:
        _end_others(repo, targets, looks)


def _record_policy(repo: Repository, tip: str, searched: str | None) -> None:
    """Several may have come since the last look, and each may have judged a change."""
    git, last = repo.git, _control(_latest(repo, POLICY))
    start = (searched or last.commit) if last else None
    if start and git.has(start) and git.is_ancestor(start, tip):
        commits = git.touching(tip, POLICY_PATH, since=start)[::-1]
    else:
        commits = git.touching(tip, POLICY_PATH)[:1] or [tip]
    version, pushes = last.version if last else None, None
    for commit in commits:
        entry = git.entry(commit, POLICY_PATH)
        if (blob := entry.blob if entry else None) != version:
            pushes = _pushes(repo) if pushes is None else pushes
            by, at = _who_brought(repo, commit, pushes)
            found = Control(
                control="policy", version=blob, commit=commit, changed_by=by, changed_at=at
            )
            _keep(repo, POLICY, found)
            version = blob


def _record_base(repo: Repository) -> None:
    base, last = repo.base, _control(_latest(repo, BASE_POLICY))
    version = base.sha256 if base else None
    if version == (last.version if last else None) or (base and base.problem == OUT_OF_REACH):
        return
    name, shown = repo.services.operator.base_policy or "", {}
    with repo.store.read() as db:
        row = latest_base(db, repository=name, sha256=version) if version else None
    if row and row.content is not None and (not row.is_private or repo.github.info().private):
        by, at = _who_brought_the_base(repo, name, row.content)
        shown = {"text": row.content.decode(errors="replace"), "changed_by": by, "changed_at": at}
    found = {"control": BASE_POLICY, "version": version, **shown}
    _keep(repo, BASE_POLICY, Control.model_validate(found))


def _who_brought_the_base(
    repo: Repository, name: str, content: bytes
) -> tuple[str | None, datetime | None]:
    with if_readable(repo, "the base policy's history"):
        home = home_of(repo.services, name)
        tip = home.tip(home.trunk) if home else None
        if home and tip and home.git.read(tip, POLICY_PATH) == content:
            return _who_brought(home, home.git.touching(tip, POLICY_PATH)[0], _pushes(home))
    return None, None


def _pushes(repo: Repository) -> Sequence[Activity]:
    with if_readable(repo, "who pushed"):
        return repo.github.branch_activity(repo.trunk, MAX_PUSHES)
    return ()


def _who_brought(repo: Repository, sha: str, pushes: Sequence[Activity]) -> tuple[str, datetime]:
    """The person who pushed or merged it. Failing that, the author whom the commit names."""
    commit, push = repo.git.commit(sha), next((one for one in pushes if one.after == sha), None)
    if push and not push.is_bot:
        return push.actor, push.at
    # Whoever makes a merge commit is its author, so the App would stand for the writer.
    author = repo.git.commit(commit.parents[1]).author if commit.parents[1:] else commit.author
    return f"{author.name} <{author.email}>", push.at if push else commit.committed_at


def _heed_webhooks(repo: Repository, looks: _Looks) -> None:
    """Another process may have taken them in."""
    with repo.store.read() as db:
        last_edit = db.scalar(edits_query(repo).with_only_columns(func.max(Act.id)))
    if last_edit != looks.last_edit:
        forget_rules(repo)
        looks.read.clear()
        looks.last_edit = last_edit


def _record_rules(repo: Repository, branch: str, looks: _Looks) -> None:
    tip, (then, read_at) = repo.branches[branch], looks.read.get(branch, (None, now()))
    if then == tip and (
        now() - read_at < IDLE_READS or repo.github.seconds_until_spare(writes=False)
    ):
        return
    edits, last = edits_heard(repo), _latest(repo, RULES + branch)
    read, before = read_rules(repo, branch, edits), _control(last)
    if before and before.version != version_of(read.rules):
        # What this process has kept may be older than what another has recorded.
        forget_rules(repo)
        read = read_rules(repo, branch, edits)
    if read.rules.unreadable is None:
        looks.refused_since.pop(branch, None)
    elif now() - looks.refused_since.setdefault(branch, now()) < LASTING_REFUSAL:
        looks.read.pop(branch, None)
        return
    missed = _missed(repo, branch, read.seen, last, looks) if last else []
    found = rules_control(branch, read.rules, read.seen, edits, last)
    if missed and before and before.version == found.version:
        found = rules_control(branch, read.rules, read.seen, edits, None)
    if missed or before is None or before.version != found.version:
        with repo.store.write() as db:
            for control in (*missed, found):
                keep_record(repo, db, RULES + branch, control)
    looks.read[branch], looks.weighed[branch] = (tip, now()), looks.last_edit or 0


def _missed(
    repo: Repository, branch: str, seen: Sequence[SeenRuleset], last: SignedRecord, looks: _Looks
) -> list[Control]:
    weighed = looks.weighed.get(branch)
    is_new = Act.received_at > last.signed_at if weighed is None else Act.id > weighed
    news = edits_heard(repo, is_new)
    return missed_versions(branch, seen, news, [*rules_records(repo, branch)][::-1]) if news else []


def _end_others(repo: Repository, targets: Sequence[str], looks: _Looks) -> None:
    """Of a branch that is gone, or is no longer a target, the App stops reading the rules."""
    query = select(KeptRecord.subject).filter_by(repo=repo.id).distinct()
    with repo.store.read() as db:
        subjects = db.scalars(query.where(KeptRecord.subject.startswith(RULES))).all()
    for branch in sorted({subject.removeprefix(RULES) for subject in subjects} - set(targets)):
        looks.read.pop(branch, None)
        last = _control(_latest(repo, RULES + branch))
        if last and last.version:
            _keep(repo, RULES + branch, Control(control="rules", branch=branch, version=None))


def _latest(repo: Repository, subject: str) -> SignedRecord | None:
    with repo.store.read() as db:
        return latest_record(db, repo.id, subject)


def _control(record: SignedRecord | None) -> Control | None:
    return record.body if record and isinstance(record.body, Control) else None


def _keep(repo: Repository, subject: str, control: Control) -> None:
    with repo.store.write() as db:
        keep_record(repo, db, subject, control)
