"""A statement for a public repository, with hashes in place of what a private base policy says."""

import hashlib
import shlex

from policies.config import Policy
from policies.evidence.statement import Predicate, RunEvidence


def without_the_base(landing: Predicate, base: Policy) -> Predicate:
    tests = (*base.tests.unit, base.tests.integration, base.tests.e2e)
    commands = [text for text in (base.setup, *(one and one.command for one in tests)) if text]
    rules = {rule.model_dump_json() for rule in base.auto_merge}

    def hidden(run: RunEvidence) -> RunEvidence:
        shown = [
            one.model_copy(update={"command": _hash(one.command)})
            if any(text in one.command or shlex.quote(text) in one.command for text in commands)
            else one
            for one in run.commands
        ]
        return run.model_copy(update={"commands": tuple(shown)})

    change, rule = landing.change, landing.change.standard_change
    if rule in rules:
        change = change.model_copy(update={"standard_change": _hash(rule or "")})
    fields = {"base_policy": None, "change": change, "tests": tuple(map(hidden, landing.tests))}
    return landing.model_copy(update=fields)


def _hash(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
