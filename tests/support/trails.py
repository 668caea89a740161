"""A repository with signed evidence, written straight into git: no App, and no GitHub."""

import hashlib
import json
import subprocess
from datetime import UTC, datetime, timedelta

from typer.testing import CliRunner

from forge.git import Git
from github_app.cli import audit
from policies.config import POLICY_PATH, load_policy
from policies.evidence.controls import Control, Rules, Ruleset
from policies.evidence.facts import PersonFact
from policies.evidence.records import Acceptance, Explanation, Raised, SignedRecord, record_path
from policies.evidence.signing import Signer, digest_of
from policies.evidence.statement import AUDIT_BRANCH, Predicate
from policies.model.graph import Person
from policies.paths.diffs import FILE, Entry

POLICY = b"version: 1\nrequired_checks: []\n"
SIGNER = Signer(b"k" * 32)


def day(number):
    """Noon on that day of 2026."""
    return datetime(2025, 12, 31, 12, tzinfo=UTC) + timedelta(days=number)


class Books:
    def __init__(self, path, repository_id=1):
        subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
        self.path, self.git, self.id = path, Git(path), repository_id
        self.tips, self.evidence, self.pulls = {}, {}, 0
        (path / "key.pub").write_text(SIGNER.public_pem)
        self.start = self.push(day(0), "Add the policy", {POLICY_PATH: POLICY})

    def push(self, at, title="Push", files=None, branch="main", author="Developer", anew=False):
        files, tip = files or {"file": f"{title} {at}".encode()}, self.tips.get(branch)
        blobs = self.git.write_blobs(files.values())
        entries = [Entry(path, FILE, blob) for path, blob in zip(files, blobs, strict=True)]
        tree = self.git.edit_tree(None if branch == AUDIT_BRANCH else tip, entries)
        who, parents = Person(author, "developer@example.com"), [tip] if tip and not anew else []
        self.tips[branch] = sha = self.git.make_commit(tree, parents, title, who, at=at)
        ref = self.git.git_dir / "refs" / "heads" / branch
        ref.parent.mkdir(exist_ok=True)
        ref.write_text(f"{sha}\n")
        return sha

    def land(self, at, title="Change", outcome="verified", commits=1, approval=None, **more):
        """With no `approval`, its approval is as the first statements had it."""
        self.pulls, base = self.pulls + 1, self.tips["main"]
        shas = [self.push(at, f"Commit {n} of {self.pulls}") for n in range(commits)][::-1]
        given = {"login": "reviewer", "commit": shas[0], "base": base, **(approval or {})}
        change = {"repository": "acme/app", "pull": self.pulls, "node": None, "title": title}
        change |= {"requested_by": ["developer"], "head": shas[0], "base": base, "radius": None}
        change |= {"policy_commit": base, "policy": load_policy(POLICY).digest}
        change |= {"approvals": [] if outcome == "observed" else [given], **more.pop("change", {})}
        tree, page = self.git.tree(shas[0]), f"Summary {self.pulls}".encode()
        landing = {"outcome": outcome, "method": "rebase", "landed_at": at, "signed_at": at}
        landing |= {"merged_by": "admin" if outcome == "observed" else None, "commits": shas}
        landing |= {"tree": tree, "tested_tree": tree, "as_judged": True, "policy_blob": None}
        landing |= {"journal": {"seq": 1, "hash": "0"}, "change": change, **more}
        landing["files"] = {"README.md": hashlib.sha256(page).hexdigest()}
        signed = SIGNER.sign_statement(Predicate.model_validate(landing))
        self.evidence[f"pulls/{self.pulls}/statement.json"] = signed
        self.evidence[f"pulls/{self.pulls}/README.md"] = page
        return shas[0]

    def record(self, body, at, previous=None):
        """Returns its digest."""
        known = {"repository": "acme/app", "repository_id": self.id, "app_version": "1.0"}
        record = SignedRecord(**known, signed_at=at, previous=previous, body=body)
        signed = SIGNER.sign_record(record)
        self.evidence[record_path(record, digest_of(signed))] = signed
        return digest_of(signed)

    def rules(self, at, bypass, previous=None):
        rules = Rules(rulesets=[Ruleset(name="Trunk", rules=["deletion"], bypass=bypass)])
        body = Control(control="rules", branch="main", version=f"{at:%j}" * 4, rules=rules)
        return self.record(body, at, previous)

    def exception(self, commit, at, *steps, pull=None, reason="It was down.", happened=None):
        """Each step is `explain` or `accept`, with who does it. Each takes an hour."""
        statement = pull and digest_of(self.evidence[f"pulls/{pull}/statement.json"])
        what = {"commit": commit, "commits": [commit], "pull": pull, "statement": statement}
        where = {"cause": "merge" if pull else "push", "branch": "main", "on_trunk": True}
        who = {"by": "admin", "involved": ["admin", "developer"], "faults": ["It skipped a gate."]}
        last = self.record(Raised(**what, **where, **who, happened_at=happened or at), at)
        for verb, login in map(str.split, steps):
            at += timedelta(hours=1)
            said = {"commit": commit, "by": PersonFact(login=login, id=7), "at": at}
            said |= {"thread": 9, "comment": at.hour}
            body = Explanation(**said, reason=reason) if verb == "explain" else Acceptance(**said)
            last = self.record(body, at, last)

    def publish(self, files=None, anew=False):
        files = self.evidence if files is None else files
        self.push(day(400), "Record", files, AUDIT_BRANCH, anew=anew)

    def audit(self, command, *options):
        arguments = [command, "--key", "key.pub", *options]
        return CliRunner().invoke(audit.command, arguments, catch_exceptions=False)

    def findings(self, *options):
        return json.loads(self.audit("verify", "--json", "--no-store", *options).stdout)["findings"]

    def report(self, first="2026-01-01", last="2026-12-31", form="json", *options):
        done = self.audit("report", "--from", first, "--to", last, "--format", form, *options)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if form == "json" else done.stdout_bytes.decode("utf-8-sig")
