"""Landings written straight into a store, signed by the real publisher on the simulated GitHub."""

import json
import os
from contextlib import closing

import pytest
from typer import Typer
from typer.testing import CliRunner

from github_app.cli import audit, why
from github_app.settings import load_settings
from github_app.wiring import build_services
from handlers.audit import push_evidence, sign_landings
from handlers.repository import Repository
from ledger import journal
from ledger.line import Landing
from ledger.work import Repo
from policies.config import load_policy
from tests.support.stores import empty_database

POLICY = """
version: 1
required_checks: []
protected: [{paths: [docs/], approvers: ["@acme/qa"]}]
"""


class Auditee:
    """A repository, the App's services, and an auditor's clone, which is the working directory."""

    def __init__(self, github, services, directory):
        self.services, self.store = services, services.store
        self.r = github.people.create_repo({"src/a.py": "a = 1\n"}, POLICY)
        with self.store.write() as db:
            names = {"full_name": self.r.full_name, "trunk": "main"}
            db.add(Repo(id=self.r.id, installation=github.installation().id, **names))
        self.clone = self.r.clone(directory / "clone")
        self.key = directory / "key.pub"

    @property
    def repository(self):
        return Repository.open(self.services, self.r.id)

    def land(self, pull, method="squash", state="verified", publish=True, **facts):
        """Merges a pull request, or a new one with these files, and records the landing."""
        pull = self.r.open_pull(pull) if isinstance(pull, dict) else pull
        trunk, head = self.r.tip(), pull.head
        commit = pull.merge(method)
        git = self.repository.git
        git.fetch(commit, head)
        (base,) = git.merge_bases(trunk, head)
        known = {
            "repository": self.r.full_name,
            "pull": pull.number,
            "node": None,
            "title": pull.title,
            "requested_by": ["developer"],
            "head": head,
            "base": base,
            "policy_commit": trunk,
            "policy": load_policy(POLICY.encode()).digest,
            "radius": ["src/"],
            "approvals": [{"login": "reviewer", "commit": head, "base": base}],
        }
        with self.store.write() as db:
            where = {"repo": self.r.id, "number": pull.number, "pull": pull.number}
            what = {"head": head, "trunk": trunk, "tree": git.tree(commit), "commit": commit}
            how = {"state": state, "method": "unknown" if state == "observed" else method}
            db.add(Landing(**where, **what, **how, merged_by="admin", facts=known | facts))
            journal.record(db, "landed", "foureyes", journal.Scope(self.r.id), {"at": commit})
        if publish:
            self.publish()
        return pull

    def publish(self):
        sign_landings(self.repository)
        push_evidence(self.repository)

    def foureyes(self, *arguments):
        program = Typer()
        program.add_typer(audit.command, name="audit")
        program.command("why")(why.command)
        return CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)

    def pull(self):
        self.r.git(self.clone, "fetch", "--quiet", "--prune")
        self.r.git(self.clone, "reset", "--quiet", "--hard", "origin/main")
        if not self.key.exists():
            self.key.write_text(self.foureyes("audit", "key").stdout)

    def verify(self, *options):
        self.pull()
        return self.foureyes("audit", "verify", "--key", self.key, *options)

    def faults(self, *options):
        done = self.verify("--json", *options)
        faults = [
            fault for found in json.loads(done.stdout)["findings"] for fault in found["faults"]
        ]
        assert done.exit_code == bool(faults)
        return faults


@pytest.fixture
def auditee(github, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FOUREYES_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    with empty_database(tmp_path) as url:
        for name, value in {**github.env, "FOUREYES_DATABASE_URL": url}.items():
            monkeypatch.setenv(name, value)
        services = build_services(load_settings())
        with closing(services.store), closing(services.github):
            auditee = Auditee(github, services, tmp_path)
            monkeypatch.chdir(auditee.clone)
            yield auditee
